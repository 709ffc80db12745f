#pragma once

// Works out what the gate requires of a tested tree, and adjusts a run's plan to it.

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "evidence/gate/changed_tests.hpp"
#include "evidence/gate/gate.hpp"
#include "evidence/reach_counts.hpp"
#include "evidence/reuse.hpp"

namespace proctor {

struct GateRequest {
  PullContent content;
  GateHistory history;
  WallTime now;
  bool retry = false;  // the plan is to hold only what has not passed
  // False if the run may not take other runs' results freely. Neither then does the gate.
  bool reuses = true;
};

// What planning a server's run must know besides its files and flags.
struct GateQuery {
  ReuseScope scope;
  std::optional<GateRequest> request;  // absent for a run of a branch, and under --list
  std::set<TestKey> only;              // if there are any, the run is to hold only these entries
  std::optional<RunId> within;         // of `--reuse-test RUN`
};

// How the plans of one checkout are made and looked into.
struct PlanTools {
  // Returns nothing if the plan has errors.
  std::function<std::optional<Plan>(const PlanInputs&)> make;
  std::function<ReuseForecast(const Plan&)> forecast;
  // The same, if only one run's results may be reused.
  std::function<ReuseForecast(const Plan&, RunId)> forecast_within;
};

// The caller adds the stages that are lacking, and the exemption, to `requirements`.
struct GatePlan {
  Requirements requirements;
  // The required tests that results from other trees prove. They have no run yet.
  std::vector<TestEvidence> reusable;
  // What earlier runs have reused, and no run could reuse now, because it has since failed elsewhere or
  // expired.
  std::vector<TestEvidence> withdrawn;
  std::vector<GateFailure> standing;  // before the run
  std::vector<EditedList> edited_lists;
};

// `plan` was made from `inputs`. It gains the repeats of changed tests. A full plan also gains the tests
// whose failures stand, and a retry's is replaced. `unselected` is as in Requirements. Returns nothing if the
// new plan has errors.
std::optional<GatePlan> plan_for_gate(Plan& plan, const PlanInputs& inputs, const Catalog& target,
                                      const std::vector<std::string>& unselected, const GateRequest& request,
                                      const PlanTools& tools);

// Returns those of these entries that the catalog has, in every stage that holds a share of them.
TestsByStage find_entries(const Catalog& catalog, const std::set<TestKey>& entries);

// What a run will do, if it starts now.
struct RunForecast {
  struct Work {
    size_t tests = 0;
    size_t steps = 0;
    Seconds gpu_time{};
    Seconds time{};  // of all attempts, one after another
  };

  Work to_run;
  Work reused;
  size_t reused_parts = 0;  // of the split entries that run; their time is in `reused`
  ReachCounts reach;
  size_t repeated = 0;  // of the tests to run, those that have repeats of their own
  int repeats = 0;      // how many
  std::vector<TestKey> running;
  std::string fingerprint;  // of the whole plan, if it is for some entries alone and there is no doubt
  std::optional<RunId> outputs_from;  // the run that made the outputs of the longest reused step
};

// `repeat` is that of --repeat, or 0. Without a forecast, nothing is reused.
RunForecast forecast_run(const Plan& plan, const ReuseForecast* forecast, int repeat);

}  // namespace proctor
