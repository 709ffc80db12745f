#pragma once

// What a request tells an agent to do with each case. The controller derives it from the waivers.

#include <map>
#include <string>
#include <vector>

#include "record/attempt_report.hpp"

namespace proctor {

// The last two also run the case, and the agent reports its failure like any other. A failure that is
// expected does not end the other ranks of a multi-node test.
enum class CaseAction {
  run,
  leave_out,
  expect_failure,      // it may run and fail, but not time out, be missing, or fail in shared state
  expect_any_failure,  // it may fail in any way, or time out
};

struct CaseFilter {
  // Each of these applies only to the case with exactly this id, and comes before `by_name`.
  std::map<std::string, CaseAction> by_id;
  // Each of these applies to a case, or to all cases of a function, class or file. The most specific one
  // counts.
  std::map<std::string, CaseAction> by_name;
  // The names and patterns of --exclude-test. These cases are not reported, unless no other is left.
  std::vector<std::string> excluded;

  CaseAction action_for(const std::string& id) const;
};

struct ChosenCases {
  std::vector<CaseReport> settled;  // those whose report is known without running them
  std::vector<std::string> to_run;
};

// Decides which cases of an entry run. `collected` are its cases in the framework's order, and `uncollected`
// reports the parts of it that do not exist or could not be loaded.
ChosenCases choose_cases(const std::vector<std::string>& collected, std::vector<CaseReport> uncollected,
                         const CaseSelection& selection, const CaseFilter& filter);

// True if some case with `expect_failure` has failed, and nothing else has gone wrong, on any rank.
bool failed_only_as_expected(const AttemptReport& report, const CaseFilter& filter);

// True if a rank with this report should end the other ranks: something went wrong that was not expected.
bool ends_other_ranks(const AttemptReport& report, const CaseFilter& filter);

}  // namespace proctor
