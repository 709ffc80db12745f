#include "forge/forge.hpp"

#include <array>

namespace proctor {

std::span<const std::string_view> names_of(CommitState /*state*/) {
  static constexpr std::array<std::string_view, 4> k_names{"pending", "success", "failure", "error"};
  return k_names;
}

std::string ForgeDelivery::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

}  // namespace proctor
