#pragma once

// The page that shows a pull request's gate.

#include <string>
#include <vector>

#include "base/time.hpp"
#include "record/ids.hpp"
#include "report/html/links.hpp"

namespace proctor {

// In the order in which the page lists them. An excused test is not required, and fails on the target too.
enum class GateRowState { failed, missing, flaky, excused, proven };

struct GateRow {
  GateRowState state = GateRowState::missing;
  std::string stage;
  std::string test;   // empty for a step
  std::string share;  // such as "share 1 of 2", for an entry that is spread over shards
  bool required = true;
  RunId proven_by = 0;
  std::vector<PageLink> evidence;
  std::string error;
};

struct GateRun {
  RunId id = 0;
  std::string state;
  std::string command;
  std::string user;
  PageLink commit;
  WallTime requested;
};

// What the page's parameters ask for. An empty text matches every row.
struct GateFilter {
  std::string text;
  std::string state;
  std::string stage;
  std::string page;
};

struct GatePage {
  std::string repository;
  int pull = 0;
  std::string title;
  std::string status;
  bool overridden = false;
  std::string summary;
  std::string advice;  // paragraphs of Markdown
  std::vector<PageFact> facts;
  std::vector<GateRow> rows;
  std::vector<std::string> lacking_stages;
  std::vector<std::string> skipped_stages;  // GPU stages in which every required test skipped itself
  std::vector<GateRun> runs;
  std::string all_runs_href;
  LinkPrefixes links;
  GateFilter filter;
  bool live = false;
};

std::string gate_html(const GatePage& gate, const Navigation& navigation = {});

}  // namespace proctor
