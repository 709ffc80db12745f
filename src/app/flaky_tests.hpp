#pragma once

#include <string>
#include <vector>

#include "analysis/history.hpp"
#include "catalog/catalog.hpp"

namespace proctor {

struct FlakyTest {
  HistoryKey key;
  Flakes flakes;
  // The arguments of the `proctor` commands that waive the test. If there are none, `note` says why.
  std::vector<std::vector<std::string>> waive_arguments;
  std::string note;
};

// The test whose flakes have cost the most GPU time comes first.
Result<std::vector<FlakyTest>> rank_flaky_tests(History& history);

// Proposes only commands that `waive add` accepts, each of them once.
void propose_waivers(std::vector<FlakyTest>& tests, const Catalog& catalog);

}  // namespace proctor
