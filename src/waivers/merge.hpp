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
  int our_line = 0;  // 0 if that side has no line for the waiver
  int their_line = 0;
  int merged_line = 0;

  std::string describe(const std::string& ours, const std::string& theirs) const;
};

struct MergedWaivers {
  TextFile file;                    // with git's conflict markers around each conflict
  std::vector<LineOrigin> origins;  // for each of its lines
  std::vector<WaiverConflict> conflicts;
  std::vector<WaiverConflict> settled;  // those that `SameMarker::keep_ours` resolved
};

// What to do if the two sides' lines for a waiver differ, but not in their markers.
enum class SameMarker { conflict, keep_ours };

// Merges three ways, by scope and test. If only one side added, changed or deleted a waiver, the result
// follows that side, wherever the line has moved. Comments are merged too, and never conflict. The lines keep
// the order of `ours`, unless only `theirs` reordered them. If both files are sorted, so is the result.
MergedWaivers merge_waivers(const TextFile& base, const TextFile& ours, const TextFile& theirs,
                            SameMarker same_marker = SameMarker::conflict);

}  // namespace proctor
