#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/test_names.hpp"
#include "store/store.hpp"

namespace proctor {

struct FlakyTest {
  HistoryKey key;
  Flakes flakes;
  std::vector<std::string> entries;  // for a case, those in which it has run
  std::vector<FlakyTest> cases;      // for an entry, those of its cases that are flaky themselves
  // The arguments of the `proctor` commands that waive the test. If there are none, `note` says why.
  std::vector<std::vector<std::string>> waive_arguments;
  std::string note;
};

// The test whose flakes have cost the most GPU time comes first. With `typed`, only the tests and cases of
// that name count. A case stands under its entry if that is listed, and otherwise on its own.
Result<std::vector<FlakyTest>> rank_flaky_tests(Store& store, const TestResolver& resolver,
                                                const std::optional<std::string>& typed);
// The same for all tests, from only that many of the newest runs.
Result<std::vector<FlakyTest>> rank_recently_flaky_tests(Store& store, int most_runs);
// Ranking leaves the tests' `flakes` empty, so that only those that are shown need their history read.
Result<> read_flakes(Store& store, std::vector<FlakyTest>& tests);

// Proposes only commands that `waive add` accepts, each of them once.
void propose_waivers(std::vector<FlakyTest>& tests, const TestIndex& index);

}  // namespace proctor
