#include "app/runs/show_plan.hpp"

#include "app/runs/matrix_flags.hpp"

namespace proctor {

UseCaseResult<ShownPlan> show_plan(const Project& project, const PlanRequest& request,
                                   Diagnostics& diagnostics) {
  auto planning = prepare_plan(project, request.options, request.local, Purpose::show, diagnostics);
  std::string matrix;
  if (planning && request.format == PlanFormat::github_matrix) {
    matrix = github_matrix(planning->plan, matrix_flags(project, request.options, request.local, diagnostics),
                           diagnostics);
  }
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  ShownPlan shown{std::move(*planning), std::move(matrix)};
  if (shown.planning.plan.empty()) {
    shown.why_empty = {UseCaseError::Kind::nothing_selected,
                       "nothing is selected: " + explain_empty(shown.planning, request.options.selection)};
  }
  return shown;
}

}  // namespace proctor
