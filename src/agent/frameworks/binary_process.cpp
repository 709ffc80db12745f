#include "agent/frameworks/binary_process.hpp"

#include <algorithm>

#include "agent/frameworks/report_files.hpp"
#include "agent/frameworks/test_process.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_binary_case_output_bytes = 4096;

// Divides a binary's output among its tests.
struct BinaryOutputReader {
  const BinaryFramework& framework;
  BinaryExecution& execution;
  BinaryEnding ending;
  std::string current;

  void read(std::string_view line) {
    const OutputHint hint = framework.read_line(line);
    ending.failed_outside = ending.failed_outside || hint.failed_outside;
    if (!hint.started.empty()) {
      execution.last_started = current = hint.started;
      return;
    }
    if (line.starts_with("SKIPPED:")) {
      ending.skip_reason = printable_line(trim(line.substr(line.find(':') + 1)));
    }
    std::string& text = execution.printed[current];
    text.append(line).push_back('\n');
    if (text.size() > 2 * k_binary_case_output_bytes) {
      text = end_of_case_output(text);
    }
    if (hint.ended) {
      current.clear();
    }
  }
};

BinaryReport read_rank_report(const BinaryFramework& framework, const BinarySelection& selection,
                              const BinaryEnding& ending) {
  BinaryReport report = framework.read_report(selection, ending);
  if (!report.complete && selection.names.size() == 1 &&
      std::ranges::count(report.cases, selection.names.front(), &CaseReport::id) == 0) {
    const Attempt attempt = ending.status.is(k_skip_code) ? judge_exit(ending.status, ending.skip_reason)
                                                          : judge_early_exit(ending.status);
    report.cases.push_back(
        {.id = selection.names.front(), .outcome = attempt.outcome, .reason = attempt.reason});
    report.unfinished.clear();
  }
  return report;
}

}  // namespace

std::string end_of_case_output(std::string_view output) {
  if (output.size() > k_binary_case_output_bytes) {
    output.remove_prefix(output.size() - k_binary_case_output_bytes);
    const size_t line_end = output.find('\n');
    output.remove_prefix(line_end < output.size() - 1 ? line_end + 1 : 0);
  }
  return printable(output);
}

BinaryExecution execute_binary(Supervisor& supervisor, const TestRequest& request, const TestBinary& binary,
                               const std::vector<std::string>& names, Seconds timeout) {
  const BinaryFramework& framework = binary.framework;
  const BinarySelection selection{names, binary.known};
  const ReportFiles files(request, binary.has_ranks);
  BinaryExecution execution;
  BinaryOutputReader reader{framework, execution};
  supervisor.log().observe_lines([&](std::string_view line) { reader.read(line); });
  execution.stopped = run_until_exit(
      supervisor, timeout,
      files.reporting(binary.command, framework.arguments(selection), framework.report_option()));
  supervisor.log().observe_lines({});
  execution.status = supervisor.status();

  std::vector<BinaryReport> ranks;
  bool rank_explains_exit = false;
  auto written = files.collect();
  written.resize(std::max<size_t>(written.size(), 1));  // a launcher may start no rank at all
  for (ReportFile& file : written) {
    reader.ending.report = std::move(file.text);
    reader.ending.status = file.status.value_or(execution.status);
    ranks.push_back(read_rank_report(framework, selection, reader.ending));
    rank_explains_exit = rank_explains_exit || reader.ending.status.is(execution.status.code) ||
                         std::ranges::any_of(ranks.back().cases, is_failure, &CaseReport::outcome);
  }
  execution.report = merge_rank_reports(ranks);
  if (binary.has_ranks && execution.report.problem.empty() && !execution.status.is(0) &&
      (!rank_explains_exit || execution.status.signal != 0) &&
      (execution.report.complete || names.size() == 1)) {
    execution.report.problem = "the launcher ended with " + unexplained_exit(execution.status);
  }
  supervisor.log().write(execution.report.log_text);
  return execution;
}

}  // namespace proctor
