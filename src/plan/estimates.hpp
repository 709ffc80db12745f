#pragma once

#include <optional>
#include <string>

#include "catalog/config.hpp"
#include "catalog/durations.hpp"

namespace proctor {

// What the durations file says about an entry. If it has no key for a pytest entry itself, this adds up the
// keys of the entry's cases. pytest-split writes those relative to pytest's rootdir, which may be the
// runner's folder or any folder above it.
std::optional<Seconds> estimate_of(const Durations& durations, const std::string& entry,
                                   const Runner& runner);

}  // namespace proctor
