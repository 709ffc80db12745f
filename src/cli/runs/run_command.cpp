#include <unistd.h>

#include "app/runs/run_tests.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/output.hpp"
#include "cli/common/terminal_observer.hpp"
#include "cli/runs/commands.hpp"
#include "cli/runs/report_delivery.hpp"
#include "report/summary.hpp"

namespace proctor {
namespace {

ExitCode report_run(const TestRun& run, const Invocation& invocation, bool json) {
  const FinishedRun& finished = run.finished;
  // With --json, standard output must hold the JSON alone.
  const Terminal terminal = Terminal::of(json ? STDERR_FILENO : STDOUT_FILENO);
  (json ? print_note : print_data)(format_summary(finished.record, {terminal, invocation.words()}));
  if (finished.store_error) {
    print_error(finished.store_error->message);
  }
  if (finished.pruning_error) {
    print_warning("old runs were not pruned: " + finished.pruning_error->message);
  }
  const bool stored = !finished.store_error;
  const bool delivered = deliver_reports(run.reports, finished.record, invocation, {json, stored});
  const Verdict verdict = finished.record.end.verdict;
  // A failed test matters more than a result that was not stored or delivered.
  return (stored && delivered) || verdict == Verdict::failed ? exit_code(verdict) : ExitCode::incomplete;
}

}  // namespace

ExitCode run_command(const RunArguments& arguments, const Invocation& invocation) {
  TerminalObserver observer;
  const auto result = run_tests(invocation.project, arguments.request, observer);
  if (!result) {
    return report_error(result.error());
  }
  if (const auto* shell = std::get_if<DebugShellExit>(&*result)) {
    return shell->succeeded ? ExitCode::ok : ExitCode::failed;
  }
  return report_run(std::get<TestRun>(*result), invocation, arguments.json);
}

}  // namespace proctor
