#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "record/record.hpp"
#include "report/html/forge_links.hpp"
#include "report/html/links.hpp"

namespace proctor {

// Returns the last lines of the log that an attempt names, or nothing if it cannot be read.
using LogTailReader = std::function<std::string(const std::string& log)>;

struct RunPageOptions {
  Navigation navigation;
  // If any prefix is set, the page is taken to be served to other people, and the run's own folders are
  // hidden.
  LinkPrefixes links;
  std::optional<WallTime> now;  // where the timeline of an unfinished run ends
  std::string folder;  // the absolute path of the folder in which the page is saved, if it is not served

  // The remaining members are for a served page.
  std::vector<PageFact> origin;  // what is tested and for whom, in place of the record's change and commit
  ForgeLinks forge;
  LogTailReader log_tail;
  std::optional<Seconds> expected_rest;  // of an unfinished run
  bool live = false;
};

// Returns a self-contained page, with its style and script inline.
std::string run_html(const RunRecord& run, const RunPageOptions& options = {});

}  // namespace proctor
