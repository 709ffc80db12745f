#pragma once

#include <string>
#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "options/run_commands.hpp"
#include "store/store.hpp"

namespace proctor {

struct TestHistory {
  std::string test;
  std::vector<PastResult> results;  // newest first, and never empty
};

struct HistorySearch {
  std::string text;  // a test's or a case's name, a part of it, or a pattern
  size_t results_per_test = 0;
};

struct HistoryMatches {
  std::vector<std::string> stored_tests;  // for suggestions, if nothing matches
  std::vector<std::string> matching_tests;
  std::vector<TestHistory> histories;
};

// A case is left out if the entries that hold it match too.
Result<HistoryMatches> search_history(const Project& project, const HistorySearch& search);

// The use case of `history`. It rejects a request that matches no stored test.
UseCaseResult<std::vector<TestHistory>> show_history(const Project& project, const HistoryRequest& request);

}  // namespace proctor
