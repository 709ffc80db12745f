#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "store/store.hpp"

namespace proctor {

struct FlakyTest {
  HistoryKey subject;
  Flakes flakes;
  // The arguments of the `proctor` commands that waive it, or else why there are none.
  std::vector<std::vector<std::string>> waive_arguments;
  std::string note;
};

// The most GPU time lost first.
Result<std::vector<FlakyTest>> rank_flaky_tests(Store& store);

// Proposes only commands that `waive add` accepts, each of them once.
void propose_waivers(std::vector<FlakyTest>& tests, const Catalog& catalog);

}  // namespace proctor
