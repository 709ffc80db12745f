#pragma once

// What an agent observes of one attempt, and how that becomes the Attempt that is stored. An agent knows no
// waivers, so every decision about them is made here.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/resources.hpp"
#include "plan/ctest_suite.hpp"
#include "record/attempt.hpp"
#include "record/observation.hpp"

namespace proctor {

// What happened to one case, before its waiver is applied.
struct CaseReport {
  enum class Ending {
    ran,
    failed_in_shared_state,  // it failed in something that it shared with earlier cases
    not_collected,           // it does not exist, or its file failed or skipped itself while being loaded
    left_out,                // the request said not to run it
    not_started,             // no process could be started for it; `outcome` says why
  };

  std::string id;
  Ending ending = Ending::ran;
  Outcome outcome = Outcome::not_run;
  Seconds duration{};
  std::string reason;
  std::map<std::string, std::string> properties;

  // The remaining members are set only for a failure.
  std::string output;    // the end of what the case itself printed, with its traceback
  bool missing = false;  // the framework has no test of this name
  std::optional<Signature> signature;
  std::string tail;          // the end of the attempt's output at the time when the case ended
  std::string hidden_cause;  // a child process's own error, if `reason` only says that the process failed
};

// The report of a case that does not start, because these set-ups of its fixtures have not passed.
CaseReport case_without_fixture(const std::string& id, const std::vector<std::string>& setups);

// What an attempt's whole output says. Which parts are stored depends on the outcome after waivers.
struct OutputSummary {
  std::string tail;

  // The remaining members may be left empty if nothing failed.
  std::string error;  // the line that best states the error
  std::vector<std::string> key_lines;
  Signature failure_signature;
  Signature timeout_signature;
  std::string last_error;  // the last line of `tail` that sounds like an error
  std::string last_error_mark;
};

struct RankReport;

// An attempt with cases has `cases`, and one that was started through a launcher has `ranks`. For any other,
// `attempt` is already the whole result.
struct AttemptReport {
  // The result as it would be without waivers. Its duration, log, leaks and metrics are kept whatever the
  // waivers say.
  Attempt attempt;
  std::vector<CaseReport> cases;  // in the order in which they are stored
  std::vector<RankReport> ranks;
  // How the ranks' launcher ended: passed for exit 0, failed for any other exit, timeout or cancelled.
  Outcome launcher_outcome = Outcome::not_run;
  std::string launcher_reason;
  OutputSummary output;
  std::string log_error;  // why the log could not be written in full
  // Only journals of version 1 give this, because they have no `ranks`. Call `blamed_node` to read it.
  std::string blamed_node;
  // If this is set, no case has run, and the entry is to be scheduled in these parts.
  std::vector<std::vector<std::string>> parts;
  std::vector<GpuDemand> demands;  // one for each part, if the request had `resources`
  // If this is set, no case has run, and these are the tests of the suite that the entry selects from.
  std::vector<CtestTest> suite;
  // Set in the last report of a worker that was asked to observe. It covers all of the worker's attempts.
  std::optional<ObservedAccess> observation;
};

// One process of a multi-node test.
struct RankReport {
  bool started = false;
  std::string node;
  bool finished = false;  // if false, `report` is empty
  AttemptReport report;
  size_t arrival = 0;  // a report that was seen earlier has a lower number
};

// Applies the waivers of the entry's cases, and works out the attempt's outcome. A report with neither cases
// nor ranks gives its `attempt` unchanged.
Attempt judge_attempt(AttemptReport report, const std::string& entry, const CaseWaivers& waivers);

// What an agent puts into `report.attempt`: the outcome that the rest of the report gives if no failure is
// excused, with its explanation but without the list of cases.
Attempt attempt_without_waivers(const AttemptReport& report);

// The node of the rank that failed first, without regard to waivers. Empty if no rank failed.
std::string blamed_node(const AttemptReport& report);

}  // namespace proctor
