#pragma once

#include <cstddef>
#include <cstdint>

namespace proctor {

using RunId = std::int64_t;

// Places in the plan.
struct TestRef {
  size_t stage = 0;
  size_t test = 0;

  bool operator==(const TestRef&) const = default;
};

}  // namespace proctor
