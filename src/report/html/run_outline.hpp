#pragma once

// The page of a run that has no record: it waits or is starting, it never began, or its results are pruned.

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "record/ids.hpp"
#include "report/html/links.hpp"

namespace proctor {

struct RunAhead {
  RunId id = 0;
  std::string href;
  std::string state;
  std::vector<PageLink> change;
  std::optional<Seconds> ends_in;
};

// An earlier run that shows what a run without a plan is likely to do.
struct SimilarRun {
  RunId id = 0;
  std::string href;
  std::vector<std::pair<std::string, size_t>> stages;  // each with its number of entries
};

struct RunOutline {
  RunId id = 0;
  std::string repository;
  std::string state;
  std::vector<PageFact> facts;
  std::string explanation;
  bool is_open = false;

  // The remaining members are for an open run.
  std::string plan;  // in Markdown
  std::optional<SimilarRun> similar;
  size_t place = 0;  // among the waiting runs, from 1; 0 once it has started
  size_t waiting = 0;
  Seconds waited{};
  std::optional<Seconds> starts_in;
  std::optional<Seconds> duration;
  std::vector<RunAhead> ahead;
};

std::string run_outline_html(const RunOutline& run, const Navigation& navigation = {});

}  // namespace proctor
