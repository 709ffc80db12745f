#include "waivers/precedence.hpp"

#include <algorithm>

#include "waivers/edit.hpp"

namespace proctor {
namespace {

// The last line for one test and scope, which overrides the earlier ones. The numbers are its line in each
// file, or 0 if that file does not have it.
struct LastLine {
  const Waiver* merged = nullptr;
  int base = 0;
  int ours = 0;
  int theirs = 0;
};

// Returns nothing unless the file has both lines.
std::optional<bool> stands_above(int a, int b) {
  return a > 0 && b > 0 ? std::optional(a < b) : std::nullopt;
}

// The order of two lines matters only if their markers differ. It is then merged three ways. If that does not
// decide, the lines are ordered by scope, which puts an unscoped line first.
bool must_stand_above(const LastLine& a, const LastLine& b) {
  if (a.merged->marker == b.merged->marker) {
    return false;
  }
  const auto our = stands_above(a.ours, b.ours);
  const auto their = stands_above(a.theirs, b.theirs);
  if (our.has_value() != their.has_value() || (our && our == their)) {
    return our ? *our : *their;
  }
  const auto old = our ? stands_above(a.base, b.base) : std::nullopt;
  return old ? !*old : a.merged->scope < b.merged->scope;
}

// Returns the lines in their present order, except that each comes after the lines that must stand above it.
std::vector<const Waiver*> in_precedence_order(std::vector<LastLine> lines) {
  std::ranges::sort(lines, {}, [](const LastLine& line) { return line.merged->where.line; });
  constexpr std::ptrdiff_t k_placed = -1;
  std::vector<std::ptrdiff_t> predecessors(lines.size());
  std::ranges::transform(lines, predecessors.begin(), [&](const LastLine& line) {
    return std::ranges::count_if(lines, [&](const LastLine& other) { return must_stand_above(other, line); });
  });
  std::vector<const Waiver*> order;
  while (order.size() < lines.size()) {
    auto next = std::ranges::find(predecessors, 0);
    if (next == predecessors.end()) {  // the constraints on three or more lines can form a cycle
      next = std::ranges::find_if(predecessors, [](std::ptrdiff_t count) { return count != k_placed; });
    }
    *next = k_placed;
    const LastLine& placed = lines[static_cast<size_t>(next - predecessors.begin())];
    order.push_back(placed.merged);
    for (size_t i = 0; i < lines.size(); ++i) {
      predecessors[i] -= predecessors[i] > 0 && must_stand_above(placed, lines[i]) ? 1 : 0;
    }
  }
  return order;
}

}  // namespace

void keep_precedence(MergedWaivers& merged, const Waivers& base, const Waivers& ours, const Waivers& theirs) {
  const Waivers present = waivers_in(merged.file, "");
  std::map<std::string_view, std::map<std::string_view, LastLine>> by_test;  // by test, and then by scope
  for (const Waiver& waiver : present.all()) {
    by_test[waiver.test][waiver.scope].merged = &waiver;
  }
  for (const auto& [file, number] :
       {std::pair{&base, &LastLine::base}, {&ours, &LastLine::ours}, {&theirs, &LastLine::theirs}}) {
    for (const Waiver& waiver : file->all()) {
      by_test[waiver.test][waiver.scope].*number = waiver.where.line;
    }
  }
  // For each position, the lines that end up there: its own line unless that moves, and then the lines that
  // move to just below it.
  std::vector<std::vector<size_t>> lines_at(merged.origins.size());
  for (size_t i = 0; i < lines_at.size(); ++i) {
    lines_at[i] = {i};
  }
  for (const auto& [test, by_scope] : by_test) {
    std::vector<LastLine> lines;
    for (const auto& [scope, line] : by_scope) {
      if (line.merged != nullptr) {
        lines.push_back(line);
      }
    }
    size_t lowest = 0;
    for (const Waiver* waiver : in_precedence_order(std::move(lines))) {
      const auto own = static_cast<size_t>(waiver->where.line - 1);
      lowest = std::max(lowest, own);
      lines_at[own].clear();
      lines_at[lowest].push_back(own);
    }
  }
  std::vector<TextLine> lines;
  std::vector<LineOrigin> origins;
  for (const auto& group : lines_at) {
    for (const size_t line : group) {
      lines.push_back(merged.file.lines()[line]);
      origins.push_back(merged.origins[line]);
    }
  }
  merged.file.set_lines(std::move(lines));
  merged.origins = std::move(origins);
}

}  // namespace proctor
