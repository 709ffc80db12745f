#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "evidence/evidence.hpp"
#include "record/ledger.hpp"
#include "schedule/executor.hpp"
#include "schedule/part_order.hpp"

namespace proctor {

struct StopRequest {
  std::string reason;
  bool superseded = false;  // a newer run takes this one's place
};

// The ways in which a run can be ended from outside. Either may be left unset.
struct StopSources {
  // Asked after every wait. Returns the reason once a signal has come.
  std::function<std::optional<std::string>()> signal;
  // Asked several times a second.
  std::function<std::optional<StopRequest>(const RunRecord&)> request;
};

// Runs the plan until every test has finished, and returns the run's last event without emitting it. The
// ledger must already hold the run's first event.
RunFinished run_to_end(const Plan& plan, Executor& executor, Evidence& evidence, Ledger& ledger,
                       const Clock& clock, const StopSources& stops, CaseDurations case_durations = {});

}  // namespace proctor
