#include <fmt/core.h>
#include <unistd.h>

#include "app/runs/test_history.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/runs/commands.hpp"
#include "cli/runs/run_identity.hpp"
#include "record/attempt_fields.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

Json history_json(const TestHistory& history) {
  Json results = Json::array();
  for (const PastResult& result : history.results) {
    Json json = run_identity_json(result.run);
    json.update({{"stage", result.stage},
                 {"gpu", result.gpu},
                 {"outcome", to_string(result.outcome)},
                 {"duration_s", rounded_seconds(result.duration)},
                 {"attempts", result.attempts},
                 {"reason", result.reason},
                 {"metrics", to_json_value(result.metrics)}});
    results.push_back(std::move(json));
  }
  return {{"id", history.test}, {"results", std::move(results)}};
}

std::string history_table(const TestHistory& history, const Terminal& terminal) {
  std::vector<std::vector<std::string>> rows{
      {"Run", "Started", "Commit", "Stage", "GPU", "Outcome", "Time", "Notes"}};
  Tally tally;
  for (const PastResult& result : history.results) {
    ++tally[result.outcome];
    std::vector<std::string> notes{result.attempts > 1 ? counted(result.attempts, "attempt") : "",
                                   abridged(result.reason, 100)};
    for (const Metric& metric : result.metrics) {
      notes.emplace_back(trim(fmt::format("{} {} {}", metric.name, metric.value, metric.unit)));
    }
    std::erase(notes, "");
    auto& row = rows.emplace_back(run_identity_cells(result.run));
    row.insert(row.end(), {result.stage, printable_line(result.gpu), terminal.paint(result.outcome),
                           result.attempts > 0 ? format_duration(result.duration) : "",
                           printable_line(join(notes, "; "))});
  }
  return fmt::format("{}: {}\n{}", terminal.paint(printable_line(history.test), Colour::bold),
                     describe(tally), format_table(rows, "  "));
}

}  // namespace

ExitCode history_command(const HistoryArguments& arguments, const Invocation& invocation) {
  const auto histories = show_history(invocation.project, arguments.request);
  if (!histories) {
    return report_error(histories.error());
  }
  if (arguments.json) {
    Json tests = Json::array();
    for (const TestHistory& history : *histories) {
      tests.push_back(history_json(history));
    }
    print_json({{"tests", tests}});
    return ExitCode::ok;
  }
  std::vector<std::string> tables;
  for (const TestHistory& history : *histories) {
    tables.push_back(history_table(history, Terminal::of(STDOUT_FILENO)));
  }
  print_data(join(tables, "\n"));
  return ExitCode::ok;
}

}  // namespace proctor
