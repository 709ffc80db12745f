#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "server/state/bot_store.hpp"

namespace proctor {

// The values of one metric, by their labels as in `{state="waiting"}`.
using MetricValues = std::map<std::string, std::int64_t>;

// Returns one metric in the text format of Prometheus. Its name gains the prefix "proctor_".
std::string metric_text(const char* name, const char* type, const char* help, const MetricValues& values);
std::string metric_label(const char* name, std::string_view value);

// Returns the metrics of the waits in the queue, of GPU time and of the infrastructure's failures.
std::string usage_metrics(BotStore& store, WallTime now);

}  // namespace proctor
