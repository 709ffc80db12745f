#include "catalog/architecture.hpp"

#include "base/text.hpp"

namespace proctor {

std::optional<std::string> parse_architecture(std::string_view name) {
  const std::string word = lower(name);
  if (word == k_x86_cpu || word == "amd64" || word == "x86") {
    return k_x86_cpu;
  }
  if (word == k_arm_cpu || word == "arm64" || word == "sbsa") {
    return k_arm_cpu;
  }
  return std::nullopt;
}

}  // namespace proctor
