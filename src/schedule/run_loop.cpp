#include "schedule/run_loop.hpp"

#include <algorithm>

#include "record/rules.hpp"
#include "schedule/scheduler.hpp"

namespace proctor {
namespace {

// A tick stores what has been held back. When very quick tests make that expensive, ticks come less often.
Seconds pause_after_tick(Seconds tick_took) {
  constexpr double k_pause_per_tick = 80;
  return std::clamp(tick_took * k_pause_per_tick, Seconds(0.1), Seconds(0.4));
}

}  // namespace

RunFinished run_to_end(const Plan& plan, Executor& executor, Evidence& evidence, Ledger& ledger,
                       const Clock& clock, const StopSources& stops, CaseDurations case_durations) {
  const RunRecord& record = ledger.record();
  Scheduler scheduler(plan, executor, evidence, ledger, std::move(case_durations));
  // A resumed run counts its time from its original start.
  const Seconds start =
      clock.now() - std::max<Seconds>(clock.wall_time() - record.header.started, Seconds(0));
  const auto now = [&] { return clock.now() - start; };
  std::optional<StopRequest> request;
  const auto check_for_stop = [&] {
    if (request) {
      scheduler.interrupt(request->reason);
    } else if (const auto signal = stops.signal ? stops.signal() : std::nullopt) {
      scheduler.interrupt(*signal);
    }
  };
  Seconds next_tick{};
  check_for_stop();
  for (scheduler.dispatch(now()); !scheduler.done(); scheduler.dispatch(now())) {
    if (const Seconds began = now(); began >= next_tick) {
      evidence.tick();
      ledger.tick();
      if (!request && stops.request) {
        request = stops.request(record);
      }
      next_tick = now() + pause_after_tick(now() - began);
    }
    for (const Update& update : executor.wait(next_tick - now())) {
      scheduler.handle(update, now());
    }
    check_for_stop();
  }
  const bool cut_short =
      std::ranges::any_of(record.tally(), [](const auto& count) { return is_missing(count.first); });
  return {request && request->superseded ? Verdict::superseded : scheduler.verdict(), now(),
          cut_short ? scheduler.stop_reason() : why_passes_prove_nothing(record)};
}

}  // namespace proctor
