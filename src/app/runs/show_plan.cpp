#include "app/runs/show_plan.hpp"

#include "app/evidence/forecast.hpp"
#include "app/past_runs.hpp"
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
  // The jobs of a matrix have stores of their own.
  const bool forecasts = request.options.reuses() && request.format != PlanFormat::github_matrix;
  const auto within = forecasts && request.options.reuse_run
                          ? find_run_for("--reuse-test", project, *request.options.reuse_run, diagnostics)
                          : std::nullopt;
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  ShownPlan shown{std::move(*planning), std::move(matrix)};
  if (shown.planning.plan.empty()) {
    shown.why_empty = {UseCaseError::Kind::nothing_selected,
                       "nothing is selected: " + explain_empty(shown.planning, request.options.selection)};
  }
  if (forecasts) {
    shown.reuse =
        ReuseForecaster(project, shown.planning, *request.local.executor, {}, within ? &*within : nullptr)
            .of(shown.planning.plan);
  }
  return shown;
}

}  // namespace proctor
