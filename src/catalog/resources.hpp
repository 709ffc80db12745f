#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"

namespace proctor {

class YamlValue;

// What a test takes of its stage's GPUs. By default it takes all of them, and shares none.
struct GpuDemand {
  std::optional<int> gpus;
  std::optional<long long> memory_mib;  // with this, a test of one GPU may share it

  auto operator<=>(const GpuDemand&) const = default;
};

// An item of `resources`. It matches if every condition that is not empty holds.
struct ResourceRule {
  std::string test;            // a pattern over entries, and over the cases of a split entry
  std::string marker;          // the name of a pytest marker
  std::string resource_group;  // a pattern over the types of GPU in a CTest test's RESOURCE_GROUPS
  std::vector<std::string> stages{"*"};
  GpuDemand demand;
  Location where;
};

std::vector<ResourceRule> read_resources(const YamlValue& value);

// The memory that tests which share a device of this size may take together.
constexpr long long shareable_mib(long long device_mib) {
  return device_mib * 9 / 10;
}

}  // namespace proctor
