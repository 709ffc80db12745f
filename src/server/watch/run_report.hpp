#pragma once

#include <optional>

#include "bisect/search.hpp"
#include "record/record.hpp"
#include "server/state/bot_store.hpp"

namespace proctor {

// Hands what a run has shown over to the watch on its branch, if that has a use for it. Call it in the
// transaction that ends the run. A probe without a record counts as `unstarted`.
void report_to_watch(BotStore& store, const BotRun& run, const std::optional<RunRecord>& record,
                     ProbeOutcome unstarted = ProbeOutcome::no_result);

}  // namespace proctor
