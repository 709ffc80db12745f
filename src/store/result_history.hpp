#pragma once

// Reads what the page of one test needs. The work is bounded, however many runs are stored. The store must
// exist and be up to date, and these functions do not change it.

#include <string>
#include <vector>

#include "analysis/test_standing.hpp"
#include "base/result.hpp"

namespace proctor {

struct ResultQuery {
  std::string test;  // the exact name of a test, or of a case inside entries
  std::string branch;
  std::string stage;  // if set, only this stage, without its shard number
};

// Both lists start with the newest run.
struct ResultHistory {
  std::vector<HistoricResult> of_branch;
  std::vector<HistoricResult> recent;  // of every branch and pull request
  bool has_older = false;              // the branch may have older results than these
};

Result<ResultHistory> read_result_history(const std::string& folder, const ResultQuery& query);

// Returns at most `most` names of tests and as many of cases, sorted. Each contains `text`, in which `*`
// stands for anything and letter case does not count. Without a text, no case is listed.
Result<std::vector<std::string>> read_names_containing(const std::string& folder, const std::string& text,
                                                       size_t most);

}  // namespace proctor
