#pragma once

#include <optional>
#include <string>
#include <vector>

#include "waivers/effect.hpp"

namespace proctor {

// Where one test runs, and why not elsewhere. Points into the index and its catalog.
struct Explanation {
  struct Use {
    Spot spot;
    std::optional<AppliedWaiver> waiver;
  };
  // Stages that read a list with the test, but not its block.
  struct Exclusion {
    Location where;
    std::string clause;
    std::string fact;  // "backend is cpp"
    std::vector<std::string> stages;
  };
  struct WaiverRemark {
    const Waiver* waiver;
    bool applies;  // to this test or a part of it, somewhere
    std::string remark;
  };

  std::string test;
  std::vector<Listing> listings;  // of the test, or of the entries that could hold it
  std::vector<Use> uses;
  std::vector<Exclusion> exclusions;
  std::vector<WaiverRemark> waivers;
  std::vector<std::string> run_arguments;  // none when no list has it
};

// The entries and waived names that `query` fits, an exact match first. With a `*` it is a pattern; without,
// each of its words must occur in the name, in any case. A test that only lies inside an entry fits by its
// id.
std::vector<std::string> find_tests(const TestIndex& index, const std::string& query);

std::vector<Explanation> explain_tests(const TestIndex& index, const std::vector<std::string>& tests);

}  // namespace proctor
