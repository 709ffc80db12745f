#pragma once

// Sorts a run's failures by their error, so that a report can show each distinct error once.

#include <string>
#include <vector>

#include "record/record.hpp"

namespace proctor {

// A test that failed, or a case that failed inside one.
struct Failure {
  TestRef test;
  bool is_inner = false;
  std::string id;
  Outcome outcome = Outcome::failed;
  std::string error;   // one line
  std::string output;  // of a case, if it has its own
  // Those of the attempt's key lines that can only be this case's. The end of its output may lack them.
  std::vector<std::string> key_lines;
};

// Holds at least one failure. A report shows the first in full, and only names the others.
using FailureGroup = std::vector<Failure>;

// The failures that the change most likely caused come first, within a group and among the groups. The tests
// that an infrastructure fault left without a result are included.
std::vector<FailureGroup> failure_groups(const RunRecord& run);

// For each test that has the first failure of some groups, returns those groups.
std::vector<std::vector<const FailureGroup*>> groups_by_first_test(const std::vector<FailureGroup>& groups);

// True unless the first failure of each group is a case with output of its own.
bool needs_log_tail(const std::vector<const FailureGroup*>& groups);

// Returns the label of a failure's test, if it says something that the label of the group's first does not.
std::string differing_label(const RunRecord& run, const FailureGroup& group, const Failure& failure);

// Returns a failure's error if its measured values are not those of the group's first, or else an empty text.
std::string differing_error(const FailureGroup& group, const Failure& failure);

}  // namespace proctor
