#include "server/workers/schedule_starter.hpp"

#include <fmt/core.h>

#include "base/date.hpp"
#include "base/shell_words.hpp"
#include "server/state/service_log.hpp"

namespace proctor {
namespace {

constexpr Seconds k_schedule_retry_pause{60};
// A time that the server notices later than this was missed.
constexpr std::chrono::minutes k_schedule_on_time{1};
// A stored time that lies further ahead comes from a clock that was wrong.
constexpr std::chrono::days k_most_clock_error{1};

// How far a schedule is dealt with. Its value holds the expression too, because a new expression has missed
// nothing.
class ScheduleProgress {
 public:
  ScheduleProgress(BotStore& store, const Repository& repository, const Schedule& schedule)
      : m_store(store),
        m_key(fmt::format("schedule:{}:{}", repository.name, schedule.name)),
        m_suffix(" " + schedule.cron_text) {}

  std::optional<WallTime> done_until() const {
    const std::string value = m_store.value(m_key);
    const std::string time = value.substr(0, value.find(' '));
    return value == time + m_suffix ? parse_timestamp(time) : std::nullopt;
  }
  void advance_to(WallTime time) const { m_store.set_value(m_key, format_utc(time) + m_suffix); }

 private:
  BotStore& m_store;
  std::string m_key;
  std::string m_suffix;
};

std::optional<RunId> open_run_of(BotStore& store, const Repository& repository, const Schedule& schedule) {
  for (const BotRun& run : store.open_runs()) {
    if (run.thread.repository == repository.name && run.schedule && run.schedule->name == schedule.name) {
      return run.id;
    }
  }
  return std::nullopt;
}

// The error's kind is `invalid_input` if another try cannot help.
Result<Revision> fetch_scheduled_tip(const Bot& bot, const Repository& repository, const Schedule& schedule) {
  if (schedule.branch.empty()) {
    const auto tip = bot.forge.default_branch(repository.name);
    if (!tip || !is_commit_id(tip->commit)) {
      return fail(ErrorKind::unavailable, tip ? "the forge names no commit" : tip.error().message);
    }
    return bot.sources.fetch_push(repository, *tip);
  }
  return bot.sources.branch_tips(repository).and_then([&](const BranchTips& tips) -> Result<Revision> {
    const auto tip = tips.find(schedule.branch);
    if (tip == tips.end()) {
      return fail(ErrorKind::invalid_input, fmt::format("there is no branch '{}'", schedule.branch));
    }
    return bot.sources.fetch_push(repository, {{repository.name}, tip->first, tip->second});
  });
}

// A verification sets no status, because its tests are expected to fail.
BotRun scheduled_run(const Repository& repository, const Schedule& schedule, const Revision& revision) {
  BotRun run{.thread = {repository.name},
             .revision = revision,
             .schedule = ScheduledRun{schedule.name, schedule.verify_waivers.has_value()},
             .user = "schedule " + schedule.name,
             .full = true};
  RunOptions options = schedule.run;
  if (schedule.verify_waivers) {
    options.repeat = schedule.verify_waivers->repeat;
    run.command = fmt::format("waive verify --repeat {}", *options.repeat);
  } else {
    run.own_context = fmt::format("{}/schedule/{}", k_status_context, schedule.name);
    run.command = schedule.flags.empty() ? "/bot run" : "/bot run " + quote_words(schedule.flags);
  }
  options.disable_fail_fast = true;
  options.disable_reuse = !options.reuses();
  run.high_priority = options.high_priority;
  run.request = options;
  return run;
}

}  // namespace

void ScheduleStarter::queue_due_runs() {
  for (const Repository& repository : m_bot.config.repositories) {
    for (const Schedule& schedule : repository.schedules) {
      if (const auto retry = m_next_try.find(&schedule);
          retry == m_next_try.end() || m_bot.clock.now() >= retry->second) {
        queue_if_due(repository, schedule);
      }
    }
  }
}

void ScheduleStarter::queue_if_due(const Repository& repository, const Schedule& schedule) {
  const ScheduleProgress progress(m_bot.store, repository, schedule);
  const WallTime now = m_bot.clock.wall_time();
  const auto done = progress.done_until();
  if (!done || *done > now + k_most_clock_error) {
    progress.advance_to(now);
    return;
  }
  const auto due = schedule.cron.next_after(*done);
  if (!due || *due > now) {
    return;
  }
  const auto log = [&](const std::string& text) {
    log_line(fmt::format("{}: the schedule {} {}", repository.name, schedule.name, text));
  };
  // A missed time waits for the open run, which may be long only because the server was down.
  if (const auto open = open_run_of(m_bot.store, repository, schedule)) {
    if (now - *due < k_schedule_on_time) {
      progress.advance_to(now);
      log(fmt::format("skips {}, because its run {} has not ended", format_utc(*due), *open));
    }
    return;
  }
  const auto revision = fetch_scheduled_tip(m_bot, repository, schedule);
  if (revision) {
    BotRun run = scheduled_run(repository, schedule, *revision);
    run.requested = m_bot.clock.wall_time();
    m_bot.store.transaction([&] {
      progress.advance_to(run.requested);
      m_bot.queue().admit(run);
    });
  } else if (revision.error().kind == ErrorKind::invalid_input) {
    progress.advance_to(now);
    log(fmt::format("skips {}: {}", format_utc(*due), revision.error().message));
  } else {
    m_next_try[&schedule] = m_bot.clock.now() + k_schedule_retry_pause;
    log("tries again in a minute: " + revision.error().message);
  }
}

}  // namespace proctor
