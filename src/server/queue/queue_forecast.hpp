#pragma once

// Estimates when the open runs will start and end.

#include <optional>
#include <vector>

#include "server/state/bot_run.hpp"

namespace proctor {

// Both times count from now. Each is unset if it depends on a run whose length nothing suggests.
struct RunOutlook {
  std::optional<Seconds> starts_in;
  std::optional<Seconds> ends_in;  // zero for a run that has already taken longer than expected
};

// Returns the newest run with a verdict on its tests that had the same command, or the same schedule, for the
// same branch. `ended` starts with the newest run.
const BotRun* last_run_like(const BotRun& run, const std::vector<BotRun>& ended);

// A run's `estimate` adds up the times of its tests, of which several run at once. So it is scaled by what
// similar estimates have lately come to. A run without one is expected to take as long as the last like it.
std::optional<Seconds> expected_duration(const BotRun& run, const std::vector<BotRun>& ended);

// Returns an outlook for each of `open`, which is in the queue's order.
std::vector<RunOutlook> forecast_queue(const std::vector<BotRun>& open, const std::vector<BotRun>& ended,
                                       int most_at_once, WallTime now);

}  // namespace proctor
