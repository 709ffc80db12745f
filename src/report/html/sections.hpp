#pragma once

// Builds the values for the larger sections of pages/run.html.

#include "report/html/frame.hpp"
#include "report/timeline.hpp"

namespace proctor {

// Returns a key such as "3-41", by which anchors and page.js refer to a test within the page.
std::string page_key(TestRef test);

// Returns the failures that get a card of their own, in the order in which they are shown.
std::vector<TestRef> failures_to_show(const RunRecord& run);
// These three return null if there is nothing to show.
Json failures_view(const RunRecord& run, const std::vector<TestRef>& shown, const LinkPrefixes& links);
Json timeline_view(const RunRecord& run, const Timeline& timeline);
Json artifacts_view(const RunRecord& run, const LinkPrefixes& links, const std::string& page_folder);

// Returns the address of the attempt's whole log, or an empty string if logs are not served.
std::string log_link(const LinkPrefixes& links, const Attempt& attempt);

}  // namespace proctor
