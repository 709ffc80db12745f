#pragma once

// The larger parts of the run page, as views for pages/run.html.

#include "report/html/frame.hpp"
#include "report/timeline.hpp"

namespace proctor {

// "3-41": names a test within the page, for its anchor and for the script.
std::string page_key(TestRef test);

// The failures that get a card of their own, in order.
std::vector<TestRef> failures_to_show(const RunRecord& run);
// Null where there is nothing to show, here and below.
Json failures_view(const RunRecord& run, const std::vector<TestRef>& shown, const LinkPrefixes& links);
Json timeline_view(const RunRecord& run, const Timeline& timeline);

// The address of the attempt's whole log; empty without a prefix.
std::string log_link(const LinkPrefixes& links, const Attempt& attempt);

}  // namespace proctor
