#include <unistd.h>

#include "app/runs/show_plan.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/output.hpp"
#include "cli/runs/commands.hpp"
#include "report/json_report.hpp"
#include "report/plan_text.hpp"

namespace proctor {

ExitCode plan_command(const PlanArguments& arguments, const Invocation& invocation) {
  const PlanRequest& request = arguments.request;
  Diagnostics diagnostics;
  const auto shown = show_plan(invocation.project, request, diagnostics);
  print_diagnostics(diagnostics);
  if (!shown) {
    return report_error(shown.error());
  }
  const Plan& plan = shown->planning.plan;
  if (request.format == PlanFormat::github_matrix) {
    print_note(format_omissions(plan));
    print_data(shown->matrix);
  } else if (request.format == PlanFormat::json) {
    print_data(plan_json(plan, shown->reuse));
  } else {
    const bool every_test = arguments.verbose || !request.options.selection.tests.empty();
    print_data(format_plan(plan, every_test, Terminal::of(STDOUT_FILENO), shown->reuse));
  }
  return shown->why_empty ? report_error(*shown->why_empty) : ExitCode::ok;
}

}  // namespace proctor
