#include <fmt/core.h>
#include <unistd.h>

#include "app/runs/show_run.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/output.hpp"
#include "cli/runs/commands.hpp"
#include "cli/runs/report_delivery.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

std::string heading(const RunHeader& run) {
  return fmt::format("{} started {}{}{}\n\n", run_name(run), format_local(run.started),
                     run.commit.empty() ? "" : " on commit " + short_commit(run.commit),
                     run.dirty ? " with uncommitted changes" : "");
}

}  // namespace

ExitCode show_command(const ShowArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  const auto shown = show_run(invocation.project, arguments.request, diagnostics);
  print_diagnostics(diagnostics);
  if (!shown) {
    return report_error(shown.error());
  }
  const auto& [record, reports] = *shown;
  if (!arguments.json) {
    print_data(heading(record.header) +
               format_summary(record, {Terminal::of(STDOUT_FILENO), invocation.words(), arguments.verbose}));
  }
  const bool is_joined = !record.header.job.joined.empty();
  const bool delivered = deliver_reports(
      reports, record, invocation, {.json = arguments.json, .run_is_stored = !is_joined, .confirm = true});
  // A CI job gates on the verdict of joined jobs. A stored run has given its exit status already.
  const ExitCode code = is_joined ? exit_code(record.end.verdict) : ExitCode::ok;
  return delivered || code == ExitCode::failed ? code : ExitCode::incomplete;
}

}  // namespace proctor
