#include "server/queue/run_totals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "server/queue/run_queue.hpp"

namespace proctor {
namespace {

std::int64_t total_milliseconds(Seconds time) {
  return std::llround(std::max(time.count(), 0.0) * 1000);
}

}  // namespace

std::string total_of(InfrastructureFault fault) {
  return fmt::format("infrastructure:{}", names_of(fault).at(static_cast<size_t>(fault)));
}

std::string total_of_waits_within(int bound_s) {
  return fmt::format("waits_within:{}", bound_s);
}

Totals totals_of_wait(Seconds wait) {
  Totals totals{{k_waits_total, 1}, {k_wait_time_total, total_milliseconds(wait)}};
  for (const int bound_s : k_wait_bounds_s) {
    totals[total_of_waits_within(bound_s)] = wait <= Seconds(bound_s) ? 1 : 0;
  }
  return totals;
}

Totals totals_of_reuse(Seconds saved_gpu_time) {
  return {{k_saved_gpu_time_total, total_milliseconds(saved_gpu_time)}};
}

Totals totals_of_run(const RunRecord& record) {
  std::int64_t lost = 0;
  std::int64_t failed = 0;
  std::int64_t unstarted = 0;
  for (const StageRecord& stage : record.stages) {
    for (const TestRecord& test : stage.tests) {
      lost += std::ranges::count(test.every_attempt(), Outcome::not_run, &Attempt::outcome);
      failed += is_failure(test.result.outcome) && test.analysis &&
                        test.analysis->label == FailureLabel::infrastructure
                    ? 1
                    : 0;
      unstarted += test.result.refused ? 1 : 0;
    }
  }
  return {{k_gpu_time_total, total_milliseconds(gpu_time_of(record))},
          {total_of(InfrastructureFault::lost_attempt), lost},
          {total_of(InfrastructureFault::failed_test), failed},
          {total_of(InfrastructureFault::unstarted_test), unstarted},
          {total_of(InfrastructureFault::retired_gpu), std::ssize(record.retired_gpus)}};
}

}  // namespace proctor
