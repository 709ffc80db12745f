#pragma once

// A failure's analysis in words, for every report. The texts are plain, and may quote what a test printed.

#include <string>
#include <string_view>
#include <vector>

#include "record/record.hpp"

namespace proctor {

// "new with this change"
std::string_view label_text(FailureLabel label);

// Whole sentences, the one that gave the label first.
std::vector<std::string> evidence_sentences(const RunRecord& run, const FailureAnalysis& analysis);

// The lines of the output that explain the failure; may be none.
std::vector<std::string> key_lines(const TestRecord& test);

// "2 new with this change, 1 known flaky"; empty for a run without analysis.
std::string describe_labels(const RunRecord& run);

// "failed 3 of 40 attempts (8%)"
std::string describe_rate(const Flakiness& history);
// "run 7", "runs 7, 5 and 3"
std::string name_runs(const std::vector<RunId>& runs);
// "a, b and 3 more"
std::string name_members(const RunRecord& run, const ErrorGroup& group, size_t most);

// The tests that failed or that the machinery lost, those most likely to be the change's fault first.
std::vector<TestRef> failures_by_urgency(const RunRecord& run);

}  // namespace proctor
