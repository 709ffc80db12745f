#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text_file.hpp"
#include "catalog/waivers.hpp"

namespace proctor {

// The waivers of a file, without the lines that cannot be read.
Waivers waivers_in(const TextFile& file, const std::string& name);

// Each waiver's `line` goes to its place in a sorted file, and else to the end. Since the last line in scope
// wins, a line never goes before an unscoped one that would overrule it, even where that breaks the order.
void insert_waivers(TextFile& file, std::vector<Waiver> waivers);
void erase_waivers(TextFile& file, const std::vector<const Waiver*>& waivers);

// Chooses lines. A part that is not given fits every line.
struct WaiverFilter {
  std::optional<std::string> test;  // a name, with or without its scope, or a pattern
  std::vector<std::string> scopes;  // an empty one stands for the lines without a scope
  std::optional<std::string> bug;
  std::optional<std::string> owner;
  std::optional<Marker> marker;

  std::vector<const Waiver*> apply(const Waivers& waivers) const;
  // Why `apply` gives nothing, with the nearest names.
  std::string explain_nothing(const Waivers& waivers) const;
};

// Whether the reason or the comment holds `bug`, in any case, and not as a part of a longer number or word.
bool mentions(const Waiver& waiver, std::string_view bug);

}  // namespace proctor
