#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/history.hpp"

namespace proctor {

// Chooses the run whose pass may be reused. `results` are those of one reuse key, newest first.
//
// - A pass is not reused if the test has had another outcome since, such as a failure.
// - A pass is not reused if the sources changed during its run, or if its stage had a shared failure.
// - An abandoned run could not check its sources at its end. Its passes count only if the source files still
//   have the run's stamps; `stamps` are the present ones.
// - If `within` is given, only a pass counts that this run holds or has itself reused.
std::optional<RunId> choose_reusable_pass(const std::vector<KeyedResult>& results,
                                          std::optional<RunId> within, const std::string& stamps);

}  // namespace proctor
