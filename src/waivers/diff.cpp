#include "waivers/diff.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "waivers/owners.hpp"

namespace proctor {
namespace {

using WaiverLines = std::vector<const Waiver*>;

// The order in which the changes of one test are listed.
std::vector<std::optional<Marker>> markers_or_none() {
  std::vector<std::optional<Marker>> markers{std::nullopt};
  markers.insert(markers.end(), k_all_markers.begin(), k_all_markers.end());
  return markers;
}

void add_line_changes(WaiverLines before, WaiverLines after, std::vector<LineChange>& changes) {
  std::erase_if(after, [&](const Waiver* line) {
    const auto same =
        std::ranges::find_if(before, [&](const Waiver* old) { return equal_but_for_spacing(*old, *line); });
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

bool equal_but_for_spacing(const Waiver& a, const Waiver& b) {
  const auto parts = [](const Waiver& w) {
    return std::tie(w.scope, w.test, w.marker, w.reason, w.expires, w.note);
  };
  return parts(a) == parts(b) && same_owner(a.owner, b.owner);
}

TestsByStage WaiverDiff::unwaived() const {
  TestsByStage tests;
  for (const EffectChange& change : effects) {
    for (size_t i = 0; change.unwaives() && i < change.occurrences.size(); ++i) {
      tests[change.occurrences[i].placement->stage].insert(change.occurrences[i].match.entry);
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
                           [](const Waiver* a, const Waiver* b) { return equal_but_for_spacing(*a, *b); })) {
      continue;
    }
    add_line_changes(lines, later, diff.lines);
    lines.insert(lines.end(), later.begin(), later.end());
    std::map<std::pair<std::optional<Marker>, std::optional<Marker>>, std::vector<Occurrence>> by_markers;
    for (Occurrence& occurrence : occurrences_of(index, test, lines)) {
      const auto marker = [&](const Waivers& side) {
        const auto waiver = waiver_at(index, side, occurrence);
        return waiver ? std::optional(waiver->marker) : std::nullopt;
      };
      if (const std::pair markers{marker(before), marker(after)}; markers.first != markers.second) {
        by_markers[markers].push_back(std::move(occurrence));
      }
    }
    for (const auto& old_marker : markers_or_none()) {
      for (const auto& new_marker : markers_or_none()) {
        if (const auto found = by_markers.find({old_marker, new_marker}); found != by_markers.end()) {
          diff.effects.push_back({test, old_marker, new_marker, std::move(found->second)});
        }
      }
    }
  }
  return diff;
}

}  // namespace proctor
