#pragma once

#include <cstddef>
#include <string_view>

#include "evidence/reuse.hpp"

namespace proctor {

// How far the changes since their last runs reach into the tests of the stages that are observed. Each file
// of a split entry counts as a test.
struct ReachCounts {
  size_t reached = 0;
  size_t unreached = 0;
  size_t awaiting_step = 0;
  size_t unobserved = 0;  // their stage's whole inputs count, and have no pass

  size_t total() const { return reached + unreached + awaiting_step + unobserved; }
};

std::string_view to_string(Reach reach);

ReachCounts count_reach(const ReuseForecast& forecast);

}  // namespace proctor
