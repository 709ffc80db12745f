#include "server/queue/queue_forecast.hpp"

#include <algorithm>
#include <set>

namespace proctor {
namespace {

// A small run's time is mostly that of its checkout, so it says little about a large one.
constexpr double k_similar_factor = 4;

// A failure stops most runs early.
bool has_run_to_its_end(const BotRun& run) {
  const bool goes_on = run.request && run.request->disable_fail_fast;
  return run.begun && run.started && run.ended &&
         (run.verdict == Verdict::passed || (run.verdict == Verdict::failed && goes_on));
}

Seconds time_taken(const BotRun& run) {
  return *run.ended - *run.started;
}

double usual_ratio(const BotRun& run, const std::vector<BotRun>& ended) {
  std::vector<double> ratios;
  for (const BotRun& other : ended) {
    if (other.thread.repository == run.thread.repository && has_run_to_its_end(other) &&
        other.estimate > *run.estimate / k_similar_factor &&
        other.estimate < *run.estimate * k_similar_factor) {
      ratios.push_back(time_taken(other) / *other.estimate);
    }
  }
  std::ranges::sort(ratios);
  return ratios.empty() ? 1 : ratios[ratios.size() / 2];
}

}  // namespace

const BotRun* last_run_like(const BotRun& run, const std::vector<BotRun>& ended) {
  const auto schedule_of = [](const BotRun& one) { return one.schedule ? one.schedule->name : ""; };
  const auto found = std::ranges::find_if(ended, [&](const BotRun& other) {
    return has_run_to_its_end(other) && other.thread.repository == run.thread.repository &&
           other.revision.branch == run.revision.branch && other.command == run.command &&
           other.group.has_value() == run.group.has_value() && schedule_of(other) == schedule_of(run);
  });
  return found == ended.end() ? nullptr : &*found;
}

std::optional<Seconds> expected_duration(const BotRun& run, const std::vector<BotRun>& ended) {
  if (run.estimate) {
    return *run.estimate * usual_ratio(run, ended);
  }
  const BotRun* like = last_run_like(run, ended);
  return like != nullptr ? std::optional(time_taken(*like)) : std::nullopt;
}

std::vector<RunOutlook> forecast_queue(const std::vector<BotRun>& open, const std::vector<BotRun>& ended,
                                       int most_at_once, WallTime now) {
  std::vector<RunOutlook> outlooks;
  outlooks.reserve(open.size());
  std::multiset<Seconds> ends;  // of the runs that have a slot
  size_t unknown_ends = 0;
  const auto slots = static_cast<size_t>(std::max(most_at_once, 1));
  for (const BotRun& run : open) {
    const bool is_running = run.state == RunState::running;
    RunOutlook& outlook = outlooks.emplace_back(RunOutlook{Seconds(0)});
    while (!is_running && outlook.starts_in && ends.size() + unknown_ends >= slots) {
      outlook.starts_in = ends.empty() ? std::nullopt : std::optional(ends.extract(ends.begin()).value());
    }
    const auto duration = expected_duration(run, ended);
    if (outlook.starts_in && duration) {
      const Seconds spent = is_running ? now - run.started.value_or(now) : Seconds(0);
      outlook.ends_in = *outlook.starts_in + std::max(*duration - spent, Seconds(0));
      ends.insert(*outlook.ends_in);
    } else {
      ++unknown_ends;
    }
  }
  return outlooks;
}

}  // namespace proctor
