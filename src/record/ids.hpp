#pragma once

#include <cstddef>
#include <cstdint>

namespace proctor {

using RunId = std::int64_t;

// A test's position: the index of its stage in the plan, and its index in that stage.
struct TestRef {
  size_t stage = 0;
  size_t test = 0;

  bool operator==(const TestRef&) const = default;
};

}  // namespace proctor
