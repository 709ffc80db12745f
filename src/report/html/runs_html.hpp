#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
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

std::string runs_html(const RunsView& view, const Navigation& navigation = {});

}  // namespace proctor
