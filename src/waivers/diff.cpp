#include "waivers/diff.hpp"

#include <algorithm>
#include <tuple>

namespace proctor {
namespace {

using WaiverLines = std::vector<const Waiver*>;

void add_line_changes(WaiverLines before, WaiverLines after, std::vector<LineChange>& changes) {
  std::erase_if(after, [&](const Waiver* line) {
    const auto same =
        std::ranges::find_if(before, [&](const Waiver* old) { return say_the_same(*old, *line); });
    return same != before.end() && (before.erase(same), true);
  });
  for (const Waiver* line : after) {
    const auto old = std::ranges::find(before, line->scope, &Waiver::scope);
    changes.push_back({old == before.end() ? nullptr : *old, line});
    if (old != before.end()) {
      before.erase(old);
    }
  }
  for (const Waiver* old : before) {
    changes.push_back({old, nullptr});
  }
}

}  // namespace

bool say_the_same(const Waiver& a, const Waiver& b) {
  const auto parts = [](const Waiver& w) {
    return std::tie(w.scope, w.test, w.marker, w.reason, w.owner, w.expires, w.note);
  };
  return parts(a) == parts(b);
}

TestsByStage WaiverDiff::unwaived() const {
  TestsByStage tests;
  for (const EffectChange& change : effects) {
    for (size_t i = 0; change.unwaives() && i < change.spots.size(); ++i) {
      tests[change.spots[i].placement->stage].insert(change.spots[i].holder.entry);
    }
  }
  return tests;
}

WaiverDiff diff_waivers(const TestIndex& index, const Waivers& before, const Waivers& after) {
  std::set<std::string> tests;
  for (const Waivers* side : {&before, &after}) {
    for (const Waiver& waiver : side->all()) {
      tests.insert(waiver.test);
    }
  }
  WaiverDiff diff;
  for (const std::string& test : tests) {
    WaiverLines lines = before.naming(test);
    const WaiverLines later = after.naming(test);
    if (std::ranges::equal(lines, later,
                           [](const Waiver* a, const Waiver* b) { return say_the_same(*a, *b); })) {
      continue;
    }
    add_line_changes(lines, later, diff.lines);
    lines.insert(lines.end(), later.begin(), later.end());
    std::map<std::pair<std::optional<Marker>, std::optional<Marker>>, std::vector<Spot>> by_markers;
    for (Spot& spot : spots_of(index, test, lines)) {
      const auto marker = [&](const Waivers& side) {
        const auto waiver = waiver_at(index, side, spot);
        return waiver ? std::optional(waiver->marker) : std::nullopt;
      };
      if (const std::pair markers{marker(before), marker(after)}; markers.first != markers.second) {
        by_markers[markers].push_back(std::move(spot));
      }
    }
    for (auto& [markers, spots] : by_markers) {
      diff.effects.push_back({test, markers.first, markers.second, std::move(spots)});
    }
  }
  return diff;
}

}  // namespace proctor
