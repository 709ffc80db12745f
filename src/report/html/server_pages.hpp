#pragma once

// The server's pages, other than a run's report. Each page is self-contained, and escapes all the text that
// it is given.

#include <optional>
#include <string>
#include <vector>

#include "base/date.hpp"
#include "record/attempt.hpp"
#include "record/ids.hpp"
#include "report/html/links.hpp"

namespace proctor {

// The first word of `state`, such as passed, failed, running or queued, decides its colour.
struct RunRow {
  RunId id = 0;
  std::string repository;
  std::optional<long long> pull;
  std::string branch;  // shown if there is no pull request
  std::string commit;
  std::string who;
  std::string command;
  std::string state;
  WallTime time;
  std::optional<Seconds> duration;
  std::string href;
};

struct RunsView {
  std::vector<RunRow> queue;  // running and waiting runs; neither list is sorted again
  std::vector<RunRow> recent;
};

// Describes a run that has no record yet, or that never started. The "not found" page uses it too.
struct RunStateView {
  std::string heading;
  std::string state;
  std::string explanation;  // shown with its line breaks
};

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

struct WaiverRow {
  std::string scope;
  std::string test;
  std::string marker;
  std::string reason;
  std::string owner;
  std::string expires;
  std::optional<Date> added;
};

struct WaiversView {
  std::string source;  // such as "acme/engine, main"
  Date today;
  std::vector<WaiverRow> rows;  // in any order; the oldest are shown first
  std::string history_prefix;   // followed by a test's percent-encoded id
};

std::string runs_html(const RunsView& view, const Navigation& navigation = {});
std::string run_state_html(const RunStateView& view, const Navigation& navigation = {});
std::string history_html(const HistoryView& view, const Navigation& navigation = {});
std::string waivers_html(const WaiversView& view, const Navigation& navigation = {});

}  // namespace proctor
