#include "waivers/precedence.hpp"

#include <algorithm>

#include "waivers/edit.hpp"

namespace proctor {
namespace {

// A scope's last line for a test, which overrules its earlier ones, and its number in each file; 0 for none.
struct LastLine {
  const Waiver* merged = nullptr;
  int base = 0;
  int ours = 0;
  int theirs = 0;
};

// Nothing unless the file has lines of both scopes.
std::optional<bool> stands_above(int a, int b) {
  return a > 0 && b > 0 ? std::optional(a < b) : std::nullopt;
}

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

// In their present order, except that each waits for those that must stand above it.
std::vector<const Waiver*> in_precedence(std::vector<LastLine> lines) {
  std::ranges::sort(lines, {}, [](const LastLine& line) { return line.merged->where.line; });
  constexpr std::ptrdiff_t k_placed = -1;
  std::vector<std::ptrdiff_t> awaited(lines.size());
  std::ranges::transform(lines, awaited.begin(), [&](const LastLine& line) {
    return std::ranges::count_if(lines, [&](const LastLine& other) { return must_stand_above(other, line); });
  });
  std::vector<const Waiver*> order;
  while (order.size() < lines.size()) {
    auto next = std::ranges::find(awaited, 0);
    if (next == awaited.end()) {  // three lines can be wished into a circle
      next = std::ranges::find_if(awaited, [](std::ptrdiff_t count) { return count != k_placed; });
    }
    *next = k_placed;
    const LastLine& placed = lines[static_cast<size_t>(next - awaited.begin())];
    order.push_back(placed.merged);
    for (size_t i = 0; i < lines.size(); ++i) {
      awaited[i] -= awaited[i] > 0 && must_stand_above(placed, lines[i]) ? 1 : 0;
    }
  }
  return order;
}

}  // namespace

void keep_precedence(MergedWaivers& merged, const Waivers& base, const Waivers& ours, const Waivers& theirs) {
  const Waivers present = waivers_in(merged.file, "");
  std::map<std::string_view, std::map<std::string_view, LastLine>> by_test;  // and then by scope
  for (const Waiver& waiver : present.all()) {
    by_test[waiver.test][waiver.scope].merged = &waiver;
  }
  for (const auto& [file, number] :
       {std::pair{&base, &LastLine::base}, {&ours, &LastLine::ours}, {&theirs, &LastLine::theirs}}) {
    for (const Waiver& waiver : file->all()) {
      by_test[waiver.test][waiver.scope].*number = waiver.where.line;
    }
  }
  // For each line, the lines that take its place: itself, unless it moves, and those that move below it.
  std::vector<std::vector<size_t>> slots(merged.origins.size());
  for (size_t i = 0; i < slots.size(); ++i) {
    slots[i] = {i};
  }
  for (const auto& [test, by_scope] : by_test) {
    std::vector<LastLine> lines;
    for (const auto& [scope, line] : by_scope) {
      if (line.merged != nullptr) {
        lines.push_back(line);
      }
    }
    size_t lowest = 0;
    for (const Waiver* waiver : in_precedence(std::move(lines))) {
      const auto own = static_cast<size_t>(waiver->where.line - 1);
      lowest = std::max(lowest, own);
      slots[own].clear();
      slots[lowest].push_back(own);
    }
  }
  std::vector<TextLine> lines;
  std::vector<LineOrigin> origins;
  for (const auto& slot : slots) {
    for (const size_t line : slot) {
      lines.push_back(merged.file.lines()[line]);
      origins.push_back(merged.origins[line]);
    }
  }
  merged.file.set_lines(std::move(lines));
  merged.origins = std::move(origins);
}

}  // namespace proctor
