#pragma once

// What runs add to the counters of /metrics. The store holds these names, and times in milliseconds.

#include <array>
#include <string>
#include <string_view>

#include "record/record.hpp"
#include "server/state/board_table.hpp"

namespace proctor {

inline constexpr const char* k_gpu_time_total = "gpu_ms";
inline constexpr const char* k_saved_gpu_time_total = "saved_gpu_ms";
inline constexpr const char* k_waits_total = "waits";
inline constexpr const char* k_wait_time_total = "wait_ms";
inline constexpr std::array k_wait_bounds_s{10, 60, 300, 900, 1800, 3600, 7200, 14400, 28800};

enum class InfrastructureFault { lost_attempt, failed_test, unstarted_test, retired_gpu, lost_controller };

inline std::array<std::string_view, 5> names_of(InfrastructureFault /*fault*/) {
  return {"lost_attempt", "failed_test", "unstarted_test", "retired_gpu", "lost_controller"};
}

// These two return the name of a counter.
std::string total_of(InfrastructureFault fault);
std::string total_of_waits_within(int bound_s);

Totals totals_of_wait(Seconds wait);
Totals totals_of_reuse(Seconds saved_gpu_time);
// Counts all that the run has done so far.
Totals totals_of_run(const RunRecord& record);

}  // namespace proctor
