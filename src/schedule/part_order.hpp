#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "catalog/durations.hpp"

namespace proctor {

// The names in each part of an entry. A name is that of a case, a function or a file.
using Parts = std::vector<std::vector<std::string>>;

// Reads how long each case took when it last ran. It is a function because most runs split no entry.
using CaseDurations = std::function<Durations()>;

// How long each part is expected to take. A name for which `duration_of` knows nothing gets an equal share of
// the entry's estimate.
std::vector<Seconds> estimate_parts(
    const Parts& parts, Seconds entry_estimate,
    const std::function<std::optional<Seconds>(const std::string&)>& duration_of);

// Moves the parts that could hold up the end of the run to the front, longest first. The others keep their
// order, in which neighbours share fixtures.
Parts long_parts_first(Parts parts, const std::vector<Seconds>& estimates);

}  // namespace proctor
