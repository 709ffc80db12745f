#pragma once

#include <optional>

#include "app/planning.hpp"
#include "record/record.hpp"

namespace proctor {

// Plans a run again in order to resume it. Reports an error if the run cannot be resumed, or if the project's
// files no longer give the same plan. After a success, `find_executor` knows the run's executor.
std::optional<Planning> plan_to_resume(const Project& project, const RunRecord& past,
                                       Diagnostics& diagnostics);

}  // namespace proctor
