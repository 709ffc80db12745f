#include "server/workers/waiting_kills.hpp"

#include <algorithm>
#include <chrono>

#include "base/text.hpp"
#include "server/commands/bot_command.hpp"
#include "server/commands/command_handler.hpp"
#include "server/workers/reconcile.hpp"

namespace proctor {
namespace {

constexpr std::chrono::days k_permission_remembered{7};
constexpr int k_remembered_runs = 1000;

bool is_known_to_be_allowed(const Bot& bot, const Repository& repository, const std::string& user) {
  const auto shows_it = [&](const BotRun& run) {
    return run.thread.repository == repository.name && equal_ignoring_case(run.user, user) &&
           (run.state != RunState::ended || bot.clock.wall_time() - run.requested < k_permission_remembered);
  };
  return repository.allow.has(user) || std::ranges::any_of(bot.store.open_runs(), shows_it) ||
         std::ranges::any_of(bot.store.ended_runs(k_remembered_runs), shows_it);
}

bool is_kill(const CommandSeen& seen) {
  Diagnostics mistakes;
  const auto command = parse_bot_command(seen.line, mistakes);
  return command && command->verb == Verb::kill && !seen.edited && !seen.too_many;
}

}  // namespace

void carry_out_waiting_kills(const Bot& bot, const Thread& thread) {
  const Repository* repository = bot.config.find(thread.repository);
  bot.store.transaction([&] {
    for (const InboxItem& item : bot.store.events_of(thread)) {
      const auto* seen = std::get_if<CommandSeen>(&item.event);
      if (repository != nullptr && seen != nullptr && is_kill(*seen) && !was_answered(bot.store, *seen) &&
          !bot.store.pull_state(thread).has_newer_command(*seen) &&
          is_known_to_be_allowed(bot, *repository, seen->user)) {
        kill_runs(bot, *seen)();
        bot.store.complete(item);
      }
    }
  });
}

}  // namespace proctor
