#pragma once

#include <optional>
#include <string>

#include "record/record.hpp"
#include "report/html/links.hpp"

namespace proctor {

struct RunPageOptions {
  Navigation navigation;
  // If any prefix is set, the page is taken to be served to other people, and the run's own folders are
  // hidden.
  LinkPrefixes links;
  std::optional<WallTime> now;  // where the timeline of an unfinished run ends
  std::string folder;  // the absolute path of the folder in which the page is saved, if it is not served
};

// Returns a self-contained page, with its style and script inline.
std::string run_html(const RunRecord& run, const RunPageOptions& options = {});

}  // namespace proctor
