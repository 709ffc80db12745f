#include "plan/waiver_precedence.hpp"

#include <algorithm>

#include "plan/waiver_edit.hpp"

namespace proctor {
namespace {

// Nothing unless the file has lines of both scopes.
std::optional<bool> stands_above(const Waivers& file, const Waiver& a, const Waiver& b) {
  int line_of_a = 0;
  int line_of_b = 0;
  for (const Waiver* line : file.naming(a.test)) {
    line_of_a = line->scope == a.scope ? line->where.line : line_of_a;
    line_of_b = line->scope == b.scope ? line->where.line : line_of_b;
  }
  return line_of_a > 0 && line_of_b > 0 ? std::optional(line_of_a < line_of_b) : std::nullopt;
}

struct MergeSides {
  const Waivers& base;
  const Waivers& ours;
  const Waivers& theirs;

  bool belongs_above(const Waiver& a, const Waiver& b) const {
    const auto our = stands_above(ours, a, b);
    const auto their = stands_above(theirs, a, b);
    if (!our || !their || our == their) {
      return our.value_or(their.value_or(a.scope < b.scope));
    }
    const auto old = stands_above(base, a, b);
    return old ? !*old : a.scope < b.scope;
  }

  // A line, and the one that it must go below.
  std::optional<std::pair<int, int>> first_misplaced(const Waivers& merged) const {
    for (const Waiver& waiver : merged.all()) {
      for (const Waiver* other : merged.naming(waiver.test)) {
        const bool decides = other->scope != waiver.scope && other->marker != waiver.marker &&
                             stands_above(merged, waiver, *other) == true;
        if (decides && other->where.line > waiver.where.line && !belongs_above(waiver, *other)) {
          return std::pair(waiver.where.line, other->where.line);
        }
      }
    }
    return std::nullopt;
  }
};

}  // namespace

void keep_precedence(MergedWaivers& merged, const Waivers& base, const Waivers& ours, const Waivers& theirs) {
  const MergeSides sides{base, ours, theirs};
  // Bounded, since three lines of one test can be wished into a circle.
  for (size_t moves = 0; moves < merged.origins.size(); ++moves) {
    const auto misplaced = sides.first_misplaced(waivers_in(merged.file, ""));
    if (!misplaced) {
      return;
    }
    const auto move_down = [&](auto& items) {
      std::rotate(items.begin() + misplaced->first - 1, items.begin() + misplaced->first,
                  items.begin() + misplaced->second);
    };
    auto lines = merged.file.lines();
    move_down(lines);
    move_down(merged.origins);
    merged.file.set_lines(std::move(lines));
  }
}

}  // namespace proctor
