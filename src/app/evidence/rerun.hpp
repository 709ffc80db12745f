#pragma once

#include <optional>

#include "app/planning.hpp"
#include "record/record.hpp"

namespace proctor {

inline constexpr const char* k_rerun_flag = "--rerun-failed";

// Plans `run --rerun-failed`. The plan is that of a full run if every other test of it can be reused.
// Otherwise it is partial, and holds only what did not pass in `past`, with the stages that this needs.
//
// `options` and `local` get the past run's settings where they have none. Returns nothing if there are
// errors.
std::optional<Planning> plan_to_rerun(const Project& project, const RunRecord& past, RunOptions& options,
                                      LocalOptions& local, Diagnostics& diagnostics);

}  // namespace proctor
