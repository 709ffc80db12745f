#include <fmt/core.h>

#include "app/waive/verify.hpp"
#include "base/text.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/common/terminal_observer.hpp"
#include "cli/runs/report_delivery.hpp"
#include "cli/waive/commands.hpp"
#include "cli/waive/typed_tests.hpp"

namespace proctor {
namespace {

Json verification_json(const WaiveVerifyResult& result) {
  Json waivers = Json::array();
  for (const auto& [waiver, verdict, removed] : result.waivers) {
    Json stages = Json::array();
    for (const TrialResult& trial : verdict.results) {
      stages.push_back({{"name", trial.stage},
                        {"result", to_string(trial.outcome)},
                        {"passes", trial.passes},
                        {"detail", trial.detail}});
    }
    Json& item = waivers.emplace_back(waiver_json(waiver));
    item["result"] = to_string(verdict.outcome);
    item["removed"] = removed;
    item["stages"] = std::move(stages);
  }
  return {{"run", to_json_value(result.run)}, {"repeat", result.repeat}, {"waivers", waivers}};
}

std::string verification_text(const WaiveVerifyResult& result, bool remove, const Invocation& invocation) {
  std::string text;
  for (const auto& [waiver, verdict, removed] : result.waivers) {
    text += output_line(fmt::format("{:8} line {}: {}", removed ? "removed" : to_string(verdict.outcome),
                                    waiver.where.line, waiver.line));
    for (const TrialResult& trial : verdict.results) {
      text += output_line(fmt::format("{:10} {}: {}", "", trial.stage, trial.detail));
    }
    if (verdict.results.empty()) {
      text += fmt::format("{:10} no stage in its scope has this test\n", "");
    }
  }
  const size_t passed = result.count(TrialVerdict::passed);
  const size_t failed = result.count(TrialVerdict::failed);
  text += fmt::format("\n{}: {} passed everywhere, {} failed, {} unproven.",
                      counted(result.waivers.size(), "waiver"), passed, failed,
                      result.count(TrialVerdict::unproven));
  text += remove       ? fmt::format(" Removed {}.\n", result.removed_lines)
          : passed > 0 ? " --remove deletes those that pass.\n"
                       : "\n";
  if (failed > 0 && result.run) {
    text +=
        output_line("For the failures: " + invocation.shell_command({"show", std::to_string(*result.run)}));
  }
  for (const RunId run : result.ordinary_runs) {
    text += output_line("For the run with neighbours: " +
                        invocation.shell_command({"show", std::to_string(run)}));
  }
  return text;
}

}  // namespace

ExitCode waive_verify_command(const WaiveVerifyArguments& arguments, const Invocation& invocation) {
  TerminalObserver observer;
  WaiveVerifyRequest request = arguments.request;
  const auto result = read_piped_tests(request.filter.tests).and_then([&] {
    return waive_verify(invocation.project, request, system_clock(), observer);
  });
  if (!result) {
    return report_error(result.error());
  }
  if (arguments.json) {
    print_json(verification_json(*result));
  } else {
    print_data(verification_text(*result, arguments.request.remove, invocation));
  }
  const bool delivered =
      !result->run || deliver_reports(RunReports(request.reports, {}), result->reported_run, invocation, {});
  return delivered || result->overall() == Verdict::failed ? exit_code(result->overall())
                                                           : ExitCode::incomplete;
}

}  // namespace proctor
