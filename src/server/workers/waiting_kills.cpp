#include "server/workers/waiting_kills.hpp"

#include <algorithm>
#include <chrono>

#include "base/date.hpp"
#include "base/text.hpp"
#include "server/commands/bot_command.hpp"
#include "server/commands/command_handler.hpp"
#include "server/workers/reconcile.hpp"

namespace proctor {
namespace {

constexpr std::chrono::days k_permission_remembered{7};
constexpr int k_remembered_runs = 1000;
constexpr std::chrono::hours k_writers_interval{1};

// The value has the time of the list on its first line, and then one login on each.
std::string writers_key(const std::string& repository) {
  return "writers:" + repository;
}

bool is_newer_than(const Bot& bot, std::string_view writers, std::chrono::hours age) {
  const auto listed = parse_timestamp(std::string(writers.substr(0, writers.find('\n'))));
  return listed && bot.clock.wall_time() - *listed < age;
}

bool is_known_to_be_allowed(const Bot& bot, const Repository& repository, const std::string& user) {
  const auto shows_it = [&](const BotRun& run) {
    return run.thread.repository == repository.name && equal_ignoring_case(run.user, user) &&
           (run.state != RunState::ended || bot.clock.wall_time() - run.requested < k_permission_remembered);
  };
  const std::string writers = bot.store.value(writers_key(repository.name));
  return repository.allow.has(user) ||
         (is_newer_than(bot, writers, k_permission_remembered) &&
          contains(writers, "\n" + lower(user) + "\n")) ||
         std::ranges::any_of(bot.store.open_runs(), shows_it) ||
         std::ranges::any_of(bot.store.ended_runs(k_remembered_runs), shows_it);
}

bool is_kill(const CommandSeen& seen) {
  Diagnostics mistakes;
  const auto command = parse_bot_command(seen.line, mistakes);
  return command && command->verb == Verb::kill && !seen.edited && !seen.too_many;
}

}  // namespace

// If the forge refuses the list, it is empty.
ForgeResult<> remember_writers(const Bot& bot, const std::string& repository) {
  const auto is_here = [&](const BotRun& run) { return run.thread.repository == repository; };
  if (is_newer_than(bot, bot.store.value(writers_key(repository)), k_writers_interval) ||
      std::ranges::none_of(bot.store.open_runs(), is_here)) {
    return {};
  }
  const auto writers = bot.forge.list_writers(repository);
  if (!writers && writers.error().transient) {
    return tl::unexpected(writers.error());
  }
  bot.store.set_value(writers_key(repository),
                      format_utc(bot.clock.wall_time()) + "\n" +
                          lower(join(writers.value_or(std::vector<std::string>{}), "\n")) + "\n");
  return {};
}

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
