#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/waivers.hpp"

namespace proctor {

// Selects lines of a waive file. A criterion that is not set matches every line.
struct WaiverFilter {
  std::optional<std::string> test;  // a name, with or without its scope, or a pattern
  std::vector<std::string> scopes;  // an empty string matches the lines without a scope
  std::optional<std::string> bug;
  std::optional<std::string> owner;
  std::optional<Marker> marker;

  std::vector<const Waiver*> apply(const Waivers& waivers) const;
  // Says why `apply` returns nothing, and suggests similar names.
  std::string explain_nothing(const Waivers& waivers) const;
};

// True if the reason or the comment holds `bug`, in any letter case. Part of a longer number or word does not
// count. If `bug` is only a number, it must be written as a reference to a bug.
bool mentions(const Waiver& waiver, std::string_view bug);

}  // namespace proctor
