#pragma once

// Builds the values for the larger sections of pages/run.html.

#include "report/html/frame.hpp"
#include "report/html/run_counts.hpp"
#include "report/html/run_report.hpp"
#include "report/timeline.hpp"

namespace proctor {

// Returns a key such as "3-41", by which anchors and tests.js refer to a test within the page.
std::string page_key(TestRef test);

// Returns the failures that get a card of their own, in the order in which they are shown.
std::vector<TestRef> failures_to_show(const RunRecord& run);
// These four return null if there is nothing to show.
Json failures_view(const RunRecord& run, const std::vector<TestRef>& shown, const RunPageOptions& options);
Json running_view(const RunRecord& run, Seconds elapsed, const RunPageOptions& options);
Json timeline_view(const RunRecord& run, const Timeline& timeline);
Json artifacts_view(const RunRecord& run, const LinkPrefixes& links, const std::string& page_folder);

// Returns the data of all tests, which tests.js filters and shows one page at a time. An HTML row for each
// test would make the page of a large run unusable.
Json tests_data(const RunRecord& run, const std::vector<StageCounts>& counts, const Timeline& timeline,
                const std::vector<TestRef>& cards, const LinkPrefixes& links);

const std::vector<Metric>& latest_metrics(const TestRecord& test);
// Returns the address of an attempt's whole log, or an empty string if logs are not served.
std::string log_link(const LinkPrefixes& links, const std::string& log);
// Returns a text such as "GPU 0, 1", or an empty one.
std::string gpus_text(const std::vector<int>& gpus);
// Describes a time that goes on as {"seconds", "text"}, for an element with `data-elapsed`.
Json elapsed_view(Seconds time);

}  // namespace proctor
