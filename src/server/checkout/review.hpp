#pragma once

// Finds the changes that a pull request makes to its own testing. A green run alone would hide them.

#include <string>
#include <vector>

#include "app/planning.hpp"

namespace proctor {

struct Review {
  struct Loss {
    std::string stage;
    std::string test;  // empty for the stage as a whole
    std::string how;   // in Markdown: "removed", "disabled"
  };
  struct Unwaived {
    std::string stage;
    std::string test;
  };

  // Stages that the target requires for these changes, and that no full run of this branch would hold.
  std::vector<Loss> lacking;
  // Stages that the target requires, and that this branch has intact but selects only with a flag.
  std::vector<std::string> unselected;
  bool target_unreadable = false;    // the target's files have errors, so its requirements are unknown
  std::vector<std::string> missing;  // stages of a full run that this partial one lacks
  std::vector<std::string> cut;      // stages of which this partial run has only some tests
  std::string exemption;             // the target's rule that leaves nothing to run
  std::vector<Loss> losses;          // stages and tests that the pull request's own commits weaken
  std::vector<Loss> moves;           // tests that have left a stage for another
  size_t newer_tests = 0;            // tests that the target has gained since the branch left it
  bool edits_config = false;
  std::vector<std::string> added_waivers;  // lines of the waive file
  std::vector<std::string> removed_waivers;
  std::vector<Unwaived> unwaived;
  Diagnostics warnings;  // from planning the run

  bool needs_approval() const { return target_unreadable || !lacking.empty(); }
};

// `fork` is the catalog where the branch left the target.
Review review_changes(const Planning& planning, const SelectionFlags& flags, const ReadCatalog& target,
                      const Catalog& fork);

}  // namespace proctor
