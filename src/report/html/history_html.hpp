#pragma once

#include <string>
#include <vector>

#include "record/attempt.hpp"
#include "record/ids.hpp"
#include "report/html/links.hpp"

namespace proctor {

struct HistoryRow {
  RunId run = 0;
  WallTime started;
  std::string commit;
  bool dirty = false;
  std::string stage;
  std::string gpu;
  Outcome outcome = Outcome::not_run;
  Seconds duration{};
  size_t attempts = 0;
  std::string reason;
  std::vector<Metric> metrics;
};

// The page's form and its links to the candidates lead to the page's own path, with `?test=NAME`.
struct HistoryView {
  std::string test;              // as the user typed it; may be empty
  std::vector<HistoryRow> rows;  // newest first
  std::vector<std::string> candidates;
  std::string run_prefix;  // followed by a run's number
};

std::string history_html(const HistoryView& view, const Navigation& navigation = {});

}  // namespace proctor
