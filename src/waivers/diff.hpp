#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "waivers/effect.hpp"

namespace proctor {

// A test whose effective marker changes, and the occurrences for which it does.
struct EffectChange {
  std::string test;
  std::optional<Marker> before;
  std::optional<Marker> after;
  std::vector<Occurrence> occurrences;

  // True if the test starts to run, or if its failures start to count.
  bool unwaives() const { return !after || before == Marker::skip; }
};

// A line that was added, removed or reworded. For a reworded line, both pointers are set.
struct LineChange {
  const Waiver* before = nullptr;
  const Waiver* after = nullptr;

  const Waiver& latest() const { return after != nullptr ? *after : *before; }
};

// The differences between two waive files. It points into both sets of waivers, and into the index.
struct WaiverDiff {
  std::vector<LineChange> lines;
  std::vector<EffectChange> effects;

  TestsByStage unwaived() const;
};

WaiverDiff diff_waivers(const TestIndex& index, const Waivers& before, const Waivers& after);

// True if two lines differ in nothing but their spacing and the spelling of their owner.
bool equal_but_for_spacing(const Waiver& a, const Waiver& b);

}  // namespace proctor
