#pragma once

#include <string>
#include <vector>

#include "analysis/test_standing.hpp"
#include "catalog/waivers.hpp"
#include "report/html/forge_links.hpp"

namespace proctor {

// As the address gives it.
struct HistoryFilter {
  std::string stage;    // without its shard number
  std::string outcome;  // "failed" keeps the results in which an attempt failed
  std::string branch_page;
  std::string pull_page;
  std::string other_page;
};

// A commit that the server's search has blamed for a failure of the test, or of its entry.
struct HistoryCulprit {
  std::string stage;
  std::string commit;
  size_t age = 0;
  std::string subject;
  int pull = 0;
};

struct HistoryLinks {
  std::string run_prefix;   // followed by a run's number
  std::string pull_prefix;  // followed by a pull request's number
  std::string log_path;     // takes the parameters run, stage, test and case
  std::string waivers_path;
  ForgeLinks forge;
};

// Without results, the page offers its candidates. Its form and its links to other tests lead to its own
// path.
struct HistoryView {
  std::string repository;
  std::string test;
  std::string typed;  // set if the test was found by a part of its name
  std::string branch;
  std::vector<HistoricResult> of_branch;  // sorted by commit
  std::vector<HistoricResult> recent;     // of all runs, the newest first
  bool has_older = false;
  std::vector<HistoryCulprit> culprits;
  std::vector<Waiver> waivers;
  HistoryFilter filter;

  std::vector<std::string> candidates;
  bool are_suggestions = false;  // the candidates only resemble the name
  HistoryLinks links;
};

// One more than a page lists, so that it can tell when there are more.
inline constexpr size_t k_most_candidates = 201;

std::string history_html(const HistoryView& view, const Navigation& navigation = {});

}  // namespace proctor
