#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "waivers/effect.hpp"

namespace proctor {

// A test whose marker differs, and where.
struct EffectChange {
  std::string test;
  std::optional<Marker> before;
  std::optional<Marker> after;
  std::vector<Spot> spots;

  // It starts to run, or starts to count.
  bool unwaives() const { return !after || before == Marker::skip; }
};

// A line that only one side has. A reworded line is on both sides, under one name.
struct LineChange {
  const Waiver* before = nullptr;
  const Waiver* after = nullptr;

  const Waiver& latest() const { return after != nullptr ? *after : *before; }
};

// Points into both sets of waivers, and into the index.
struct WaiverDiff {
  std::vector<LineChange> lines;
  std::vector<EffectChange> effects;

  TestsByStage unwaived() const;
};

WaiverDiff diff_waivers(const TestIndex& index, const Waivers& before, const Waivers& after);

// Whether two lines of one name differ in nothing but their spacing.
bool say_the_same(const Waiver& a, const Waiver& b);

}  // namespace proctor
