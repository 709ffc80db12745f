#include "server/workers/run_launcher.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>

#include "agent/agent_binary.hpp"
#include "base/file_lock.hpp"
#include "base/text.hpp"
#include "executor/executors.hpp"
#include "server/checkout/run_workspace.hpp"
#include "server/checkout/workspace.hpp"
#include "server/queue/run_totals.hpp"
#include "server/state/service_log.hpp"
#include "server/watch/run_report.hpp"
#include "server/workers/outbox_feed.hpp"
#include "server/workers/run_process.hpp"
#include "store/store.hpp"

namespace proctor {
namespace {

constexpr int k_most_run_crashes = 2;
constexpr std::chrono::days k_message_retention{90};

Descriptor try_lock_slot(const ServerConfig& config, int slot) {
  return lock_slot(config, slot, false).value_or(Descriptor());
}

// A shell in a kept workspace occupies the slot of its user. It is added as a running run, so that waiting
// runs take the other slots.
void add_open_shells(const ServerConfig& config, std::vector<BotRun>& open) {
  if (config.tests.users.empty() ||
      std::ranges::find(open, RunState::waiting, &BotRun::state) == open.end()) {
    return;
  }
  for (int slot = 0; slot < config.limits.runs; ++slot) {
    const bool has_run = std::ranges::any_of(
        open, [&](const BotRun& run) { return run.state == RunState::running && run.slot == slot; });
    if (!has_run && !try_lock_slot(config, slot)) {
      open.push_back({.state = RunState::running, .slot = slot});
    }
  }
}

// Opening the store ends the record of a run whose process has died.
std::optional<RunRecord> abandoned_record(const ServerConfig& config, const BotRun& run) {
  return run.begun ? Store::open(config.store_folder(run.thread.repository))
                         .and_then([&](Store&& store) { return store.load(run.id); })
                         .value_or(std::nullopt)
                   : std::nullopt;
}

}  // namespace

Result<Descriptor> lock_slot(const ServerConfig& config, int slot, bool wait) {
  return lock_file(fmt::format("{}/slot-{}.lock", config.private_folder(), slot),
                   {.wait = wait, .create = 0600});
}

size_t RunLauncher::poll(bool may_start) {
  std::erase_if(m_children, [](pid_t child) { return ::waitpid(child, nullptr, WNOHANG) != 0; });
  size_t running = 0;
  auto open = m_bot.store.open_runs();
  for (const BotRun& run : open) {
    if (run.state == RunState::running && try_lock_slot(m_bot.config, run.slot)) {
      recover(*m_bot.store.run(run.id));
    } else if (run.state == RunState::running) {
      ++running;
    }
  }
  if (!may_start) {
    return running;
  }
  // Ordering the queue reads many runs, so it is done only when one can start.
  if (!runs_to_start(open, m_bot.config.limits.runs).empty()) {
    open = m_bot.queue().in_order();
    add_open_shells(m_bot.config, open);
    for (const BotRun& run : runs_to_start(open, m_bot.config.limits.runs)) {
      start(run);
    }
  }
  update_places();
  return running;
}

void RunLauncher::update_places() {
  std::vector<std::pair<RunId, RunState>> open;
  for (const BotRun& run : m_bot.store.open_runs()) {
    open.emplace_back(run.id, run.state);
  }
  if (open != m_placed) {
    m_bot.store.transaction([&] { m_bot.queue().update_places(); });
    m_placed = std::move(open);
  }
}

void RunLauncher::start(const BotRun& chosen) {
  const Descriptor lock = try_lock_slot(m_bot.config, chosen.slot);
  bool wanted = false;
  if (lock) {  // without it, the slot's previous process is still exiting
    m_bot.store.transaction([&] {
      BotRun run = *m_bot.store.run(chosen.id);
      run.slot = chosen.slot;
      wanted = run.state == RunState::waiting;
      if (wanted) {
        m_bot.queue().start(run);
      }
    });
  }
  if (!wanted) {
    return;
  }
  const auto child =
      spawn({{"proctor", k_run_argument, m_bot.config.private_folder(), std::to_string(chosen.id)},
             "/",
             cluster_credentials(m_bot.config),
             withheld_variables(m_bot.config.tests)},
            {SpawnOptions::Group::own_session,
             {{lock.get(), k_run_lock_fd}, {agent_binary_fd(), k_run_agent_fd}},
             "/proc/self/exe"});
  if (child) {
    m_children.insert(*child);
  } else {
    log_line(fmt::format("run {}: {}", chosen.id, child.error().message));
  }
}

void RunLauncher::recover(const BotRun& lost) {
  if (lost.state != RunState::running) {  // it has just ended normally
    return;
  }
  const auto record = abandoned_record(m_bot.config, lost);
  const ExecutorType* executor = record ? find_executor(record->header.executor.name) : nullptr;
  if (const auto cancelled = executor != nullptr
                                 ? executor->cancel_abandoned(m_bot.config.operator_settings, record->header)
                                 : Result<>{};
      !cancelled) {
    log_line(fmt::format("run {}: its {} jobs could not be cancelled: {}", lost.id, executor->info().title,
                         cancelled.error().message));
  }
  m_bot.store.transaction([&] {
    BotRun run = *m_bot.store.run(lost.id);
    m_bot.store.boards().add({{total_of(InfrastructureFault::lost_controller), 1}});
    if (record) {
      for (const auto& feed : outbox_feeds(m_bot.config, m_bot.store, run)) {
        feed->send_result(*record);
      }
    }
    if (run.is_cancelled_or_superseded()) {
      m_bot.queue().conclude(run, {});
    } else if (record && record->end.verdict == Verdict::failed) {
      m_bot.queue().conclude(run, conclude_from(*record, nullptr, run));
      report_to_watch(m_bot.store, run, record);
    } else if (++run.crashes <= k_most_run_crashes) {
      m_bot.queue().requeue(run, record ? &*record : nullptr);
    } else {
      m_bot.queue().conclude(
          run, conclude_without_record(
                   Verdict::incomplete,
                   fmt::format("its process died {} times; the server's log may say why", run.crashes)));
    }
  });
}

void remove_expired(const Bot& bot) {
  std::error_code error;
  for (std::filesystem::directory_iterator it(bot.config.workspace, error), end; it != end;
       it.increment(error)) {
    const auto id = workspace_owner(bot.store, it->path().filename().string());
    const auto run = id ? bot.store.run(*id) : std::nullopt;
    if (run && run->state == RunState::ended && run->keep_until < bot.clock.wall_time()) {
      if (const auto removed = remove_run_workspace(bot.config, bot.store, run->id);
          !removed && removed.error().kind != ErrorKind::conflict) {
        log_line(removed.error().message);
      }
    }
  }
  bot.store.gate().prune(bot.clock.wall_time());
  bot.store.groups().delete_before(bot.clock.wall_time() - k_message_retention);
  bot.store.boards().delete_digests_before(bot.clock.wall_time() - k_message_retention);
  bot.store.delete_messages_before(bot.clock.wall_time() - k_message_retention);
}

}  // namespace proctor
