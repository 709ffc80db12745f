#include "server/queue/fair_order.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <iterator>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr std::chrono::hours k_post_merge_delay{1};
// Each minute of a run's length delays it, and later its user's other runs, by this many minutes.
constexpr double k_delay_factor = 8;
constexpr std::chrono::hours k_longest_delay{8};
constexpr Seconds k_unknown_length{600};

using Runs = std::vector<BotRun>;

Seconds expected_length(const BotRun& run) {
  return run.estimate.value_or(k_unknown_length);
}

WallTime::duration delay_for(Seconds length) {
  return std::chrono::ceil<WallTime::duration>(
      std::clamp<Seconds>(length * k_delay_factor, Seconds(0), k_longest_delay));
}

// One user's waiting runs, and the time from which the next of them counts as waiting.
struct UserQueue {
  std::deque<BotRun> runs;
  WallTime waits_from;

  std::pair<WallTime, RunId> next_due() const {
    const BotRun& next = runs.front();
    return {std::max(next.requested, waits_from) + delay_for(expected_length(next)), next.id};
  }
  void charge(WallTime start, Seconds length) {
    waits_from = std::max(waits_from, start) + delay_for(length);
  }
};

using UserQueues = std::map<std::string, UserQueue>;

// A run that has ended counts with the time that it really took, since a pull request can edit the estimates.
void charge_started_runs(UserQueues& users, const Runs& open, const Runs& ended, WallTime now) {
  std::vector<const BotRun*> started;
  for (const Runs* runs : {&ended, &open}) {
    for (const BotRun& run : *runs) {
      if (run.started && run.state != RunState::waiting && !run.is_post_merge() && !run.probe) {
        started.push_back(&run);
      }
    }
  }
  std::ranges::sort(started, {}, [](const BotRun* run) { return std::pair(*run->started, run->id); });
  for (const BotRun* run : started) {
    const WallTime end = run->ended.value_or(now);
    const Seconds taken = end - *run->started;
    UserQueue& user = users[lower(run->user)];
    const WallTime limit = std::max<WallTime>(user.waits_from, end + k_longest_delay);
    user.charge(*run->started, run->ended ? taken : std::max(taken, expected_length(*run)));
    user.waits_from = std::clamp(user.waits_from, end, limit);
  }
}

Runs take_turns(UserQueues users, Runs waiting, WallTime now) {
  std::ranges::sort(waiting, {}, [](const BotRun& run) {
    return std::pair(run.requested + delay_for(expected_length(run)), run.id);
  });
  for (BotRun& run : waiting) {
    users[lower(run.user)].runs.push_back(std::move(run));
  }
  Runs order;
  while (true) {
    std::erase_if(users, [](const auto& entry) { return entry.second.runs.empty(); });
    if (users.empty()) {
      return order;
    }
    UserQueue& next = std::ranges::min_element(users, {}, [](const auto& entry) {
                        return entry.second.next_due();
                      })->second;
    next.charge(now, expected_length(next.runs.front()));
    order.push_back(std::move(next.runs.front()));
    next.runs.pop_front();
  }
}

void insert_post_merge(Runs& order, BotRun run) {
  const auto last_ahead = std::find_if(order.rbegin(), order.rend(), [&](const BotRun& other) {
    return other.is_post_merge() || other.requested < run.requested + k_post_merge_delay;
  });
  order.insert(last_ahead.base(), std::move(run));
}

}  // namespace

void sort_into_queue(Runs& open, const Runs& ended, WallTime now) {
  UserQueues users;
  charge_started_runs(users, open, ended, now);
  std::ranges::sort(open, {}, [](const BotRun& run) {
    return std::tuple(run.state != RunState::running, !run.high_priority, run.requested, run.id);
  });
  Runs first;
  Runs post_merge;
  Runs others;
  Runs probes;
  for (BotRun& run : open) {
    if (run.probe && run.state != RunState::running) {
      probes.push_back(std::move(run));
      continue;
    }
    const bool is_first =
        run.state == RunState::running || run.high_priority || (run.started && !run.is_post_merge());
    (is_first ? first : run.is_post_merge() ? post_merge : others).push_back(std::move(run));
  }
  Runs rest = take_turns(std::move(users), std::move(others), now);
  for (BotRun& run : post_merge) {
    insert_post_merge(rest, std::move(run));
  }
  open = std::move(first);
  std::ranges::move(rest, std::back_inserter(open));
  std::ranges::move(probes, std::back_inserter(open));
}

}  // namespace proctor
