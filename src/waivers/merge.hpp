#pragma once

#include <string>
#include <vector>

#include "base/text_file.hpp"

namespace proctor {

enum class MergeSide { ours, theirs };

struct LineOrigin {
  MergeSide side = MergeSide::ours;
  int line = 0;  // in that side's file; 0 for a conflict marker
};

// A waiver that the two sides changed in different ways.
struct WaiverConflict {
  std::string name;
  bool in_base = false;
  int our_line = 0;  // 0 where that side has none
  int their_line = 0;
  int merged_line = 0;

  std::string describe(const std::string& ours, const std::string& theirs) const;
};

struct MergedWaivers {
  TextFile file;                    // with git's conflict markers around each conflict
  std::vector<LineOrigin> origins;  // for each of its lines
  std::vector<WaiverConflict> conflicts;
};

// Three-way, by scope and test: a waiver that one side alone added, changed or deleted follows that side,
// wherever its line has moved. Comments merge too, and never conflict. Lines keep our order unless only their
// side reordered them, and two sorted files give a sorted one.
MergedWaivers merge_waivers(const TextFile& base, const TextFile& ours, const TextFile& theirs);

}  // namespace proctor
