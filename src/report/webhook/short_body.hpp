#pragma once

#include <string>

namespace proctor {

inline constexpr size_t k_max_body_bytes = 25'000'000;
// Most receivers take a body of this size.
inline constexpr size_t k_shortened_body_bytes = 1'000'000;

// Takes details out of a run's JSON until it has at most `max_bytes`, and says what is missing under the key
// "shortened". The verdict and the totals always stay, and the first failures stay longest.
std::string shortened_body(const std::string& json, size_t max_bytes);

}  // namespace proctor
