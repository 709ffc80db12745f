#pragma once

#include <optional>
#include <string>

#include "record/record.hpp"
#include "report/html/links.hpp"

namespace proctor {

struct RunPageOptions {
  Navigation navigation;
  // With any of these, the page is for other people's eyes and shows none of the run's own folders.
  LinkPrefixes links;
  std::optional<WallTime> now;  // for the timeline of a run that is still going
};

// One page that needs no other file.
std::string run_html(const RunRecord& run, const RunPageOptions& options = {});

}  // namespace proctor
