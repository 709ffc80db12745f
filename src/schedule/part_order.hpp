#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "catalog/durations.hpp"
#include "catalog/resources.hpp"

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

// Returns the parts' positions, with those that could hold up the end of the run at the front, longest first.
// The others keep their order, in which neighbours share fixtures.
std::vector<size_t> long_parts_first(const std::vector<Seconds>& estimates);
// Moves the parts that take more GPUs, or more of one, to the front of `order`.
void large_parts_first(std::vector<size_t>& order, const std::vector<GpuDemand>& demands);

}  // namespace proctor
