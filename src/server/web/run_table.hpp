#pragma once

// The tables of runs that several pages show. This header is slow to compile, so include it from source files
// only.

#include <map>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "server/queue/queue_forecast.hpp"
#include "server/web/page_context.hpp"

namespace proctor {

// Estimates come from this many of the newest ended runs.
constexpr int k_runs_to_learn_from = 100;

using QueueOutlook = std::map<RunId, RunOutlook>;

// `open` is the whole queue, in its order.
QueueOutlook queue_outlook(const Bot& bot, const std::vector<BotRun>& open);

// Returns the values of one table in pages/run_tables.html. `when_empty` is shown in place of an empty one.
Json run_table(const PageContext& context, const std::string& heading, const std::vector<BotRun>& runs,
               const std::string& when_empty, const QueueOutlook& outlook = {});

// Returns the stored runs with these ids.
std::vector<BotRun> runs_with_ids(BotStore& store, const std::vector<RunId>& ids);

}  // namespace proctor
