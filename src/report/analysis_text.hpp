#pragma once

// Puts a failure's analysis into words, for all reports. The results are plain text, and may quote a test's
// output, so the caller must escape them.

#include <string>
#include <string_view>
#include <vector>

#include "record/record.hpp"

namespace proctor {

// Returns a text such as "new with this change".
std::string_view label_text(FailureLabel label);

// Returns the evidence as whole sentences. The one that decided the label comes first.
std::vector<std::string> evidence_sentences(const RunRecord& run, const FailureAnalysis& analysis);

// Returns the lines of the test's output that explain its failure. There may be none.
std::vector<std::string> key_lines(const TestRecord& test);

// Returns a text such as "2 new with this change, 1 known flaky". It is empty if the run has no analysis.
std::string describe_labels(const RunRecord& run);

// Returns a text such as "failed 3 of 40 attempts (8%)".
std::string describe_rate(const Flakiness& history);
// Returns a text such as "run 7" or "runs 7, 5 and 3".
std::string name_runs(const std::vector<RunId>& runs);
// Names the tests that share an error, as in "a, b and 3 more".
std::string name_members(const RunRecord& run, const ErrorGroup& group, size_t max_count);

// Returns the tests that failed, or that have no result because of the infrastructure. Those that the change
// most likely broke come first.
std::vector<TestRef> failures_by_urgency(const RunRecord& run);

}  // namespace proctor
