#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/test_names.hpp"
#include "waivers/effect.hpp"

namespace proctor {

// What `proctor why` says about one test: where it runs, and why it does not run elsewhere. It points into
// the index and its catalog.
struct Explanation {
  struct Use {
    Occurrence occurrence;
    std::optional<AppliedWaiver> waiver;
  };
  // Stages that use a list with the test, but do not select the test's block.
  struct Exclusion {
    Location where;
    std::string clause;
    std::string fact;  // such as "backend is cpp"
    std::vector<std::string> stages;
  };
  struct WaiverRemark {
    const Waiver* waiver;
    bool applies;  // true if it applies to the test, or to part of it, in some stage
    std::string remark;
  };

  std::string test;
  std::vector<Listing> listings;  // of the test, or of the entries that could hold it
  std::vector<Use> uses;
  std::vector<Exclusion> exclusions;
  std::vector<WaiverRemark> waivers;
  std::vector<std::string> run_arguments;  // the command that runs it; empty if no list has the test
  std::string obstacle;                    // why that command cannot run the test on this machine
};

// Returns the entries, cases and waived names that `query` means, with an exact match first. A word that is
// no path, and a query that the resolver does not know, match the names that hold each of their words.
// Patterns and words ignore letter case.
std::vector<std::string> find_tests(const TestResolver& resolver, const std::string& query);

// If this machine's GPUs are given, the commands are made to run on them.
std::vector<Explanation> explain_tests(const TestIndex& index, const std::vector<std::string>& tests,
                                       const std::optional<std::vector<Gpu>>& gpus);

}  // namespace proctor
