#pragma once

#include <optional>
#include <string>

#include "app/planning.hpp"
#include "app/use_case.hpp"
#include "evidence/reuse.hpp"
#include "options/run_commands.hpp"

namespace proctor {

struct ShownPlan {
  Planning planning;
  // Only for the format `github_matrix`. It is made here because making it can find errors in the request.
  std::string matrix;
  // Set if the plan is empty. The empty plan is still a result that a program can read.
  std::optional<UseCaseError> why_empty;
  std::optional<ReuseForecast> reuse;  // with --reuse-test
};

// The use case of `plan`.
UseCaseResult<ShownPlan> show_plan(const Project& project, const PlanRequest& request,
                                   Diagnostics& diagnostics);

}  // namespace proctor
