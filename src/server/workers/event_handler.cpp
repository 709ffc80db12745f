#include "server/workers/event_handler.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <cmath>

#include "base/overloaded.hpp"
#include "report/markdown_text.hpp"
#include "report/terminal.hpp"
#include "server/commands/auto_run.hpp"
#include "server/commands/branch_runs.hpp"
#include "server/commands/command_handler.hpp"
#include "server/commands/merge_groups.hpp"
#include "server/commands/pull_checks.hpp"
#include "server/commands/replies.hpp"
#include "server/state/service_log.hpp"
#include "server/waivers/own_pulls.hpp"
#include "server/workers/reconcile.hpp"
#include "server/workers/waiting_kills.hpp"

namespace proctor {
namespace {

// Refusals are retried too, and each pause is three times the last. A forge may not know a new pull request
// for a moment, and a proxy may answer 404 while the forge restarts.
constexpr int k_most_git_retries = 2;
constexpr int k_most_forge_retries = 7;
constexpr int k_most_crashes = 4;
constexpr Seconds k_outage_pause{5};
constexpr Seconds k_longest_retry_pause{300};

Decision decide_checks(const Bot& bot, const Repository& repository, const Thread& thread,
                       const PullRequest& pull) {
  const PullChecks& checks = repository.checks;
  // The bot cannot know a project's form for titles and descriptions.
  const bool is_own = has_own_head(bot.store, repository.name, pull);
  const auto findings = is_own ? std::vector<std::string>{} : check_pull(checks, pull);
  const std::string text = checks_comment(
      findings, checks.waiver_note && !is_own && bot.sources.edits_only_waivers(repository, pull));
  const CommitStatus status{thread.repository,
                            pull.head,
                            findings.empty() ? CommitState::success : CommitState::failure,
                            findings.empty() ? "The title and description are in order" : findings.front(),
                            "",
                            k_checks_context};
  return [&bot, &checks, thread, text, status] {
    if (checks.sets_status()) {
      bot.store.send(status);
    }
    if (const std::string key = "checks:" + thread.name(); !text.empty() || bot.store.has_message(key)) {
      bot.store.send(
          key,
          CommentMessage{
              thread, text.empty() ? "The checks of this pull request have nothing more to say.\n" : text});
    }
  };
}

// Deliveries can be late or out of order, so the forge is asked for the pull request's current state.
ForgeResult<Decision> decide_change(const Bot& bot, const Repository& repository, const PullChanged& change) {
  return bot.forge.pull(change.thread).and_then([&](PullRequest&& pull) -> ForgeResult<Decision> {
    pull.number = change.thread.pull;
    const auto own_run = decide_own_run(bot, repository, pull);
    if (!own_run) {
      return tl::unexpected(own_run.error());
    }
    const Decision checks = pull.open ? decide_checks(bot, repository, change.thread, pull) : [] {};
    return [&bot, &repository, change, pull, checks, own_run = *own_run] {
      PullState state = bot.store.pull_state(change.thread);
      if (repository.auto_run) {
        queue_auto_run(bot.store, change, pull, state);
      }
      state.announce(change.head, change.updated);
      state.update_from(pull);
      state.checked = digest_of(pull);
      bot.store.save(state);
      RunQueue queue = bot.queue();
      if (!pull.open) {
        queue.stop_runs(change.thread, StopKind::cancel, "The pull request was closed");
        return;
      }
      queue.stop_runs(change.thread, StopKind::cancel,
                      fmt::format("The head moved to {}; `/bot run` tests that", short_commit(pull.head)),
                      [&](const BotRun& run) { return run.revision.commit != pull.head; });
      queue.stop_runs(change.thread, StopKind::cancel,
                      "The target branch was changed; `/bot run` tests against the new one",
                      [&](const BotRun& run) { return run.revision.branch != pull.branch; });
      bot.gate().follow(change.thread, pull);
      queue.withdraw_branch_pass(change.thread.repository, pull.head);
      checks();
      own_run();
    };
  });
}

ForgeResult<Decision> decide(const Bot& bot, const InboxItem& item) {
  const Repository* repository = bot.config.find(thread_of(item.event).repository);
  const auto* command = std::get_if<CommandSeen>(&item.event);
  if (repository == nullptr || (command != nullptr && was_answered(bot.store, *command))) {
    return [] {};
  }
  try {
    return std::visit(
        Overloaded{
            [&](const CommandSeen& seen) {
              return (seen.automatic ? decide_auto_run : decide_command)(bot, *repository, seen);
            },
            [&](const PullChanged& change) { return decide_change(bot, *repository, change); },
            [&](const MergeGroupChanged& group) { return decide_merge_group(bot, *repository, group); },
            [&](const BranchPushed& push) { return decide_post_merge(bot, *repository, push); }},
        item.event);
  } catch (const std::exception& error) {
    return tl::unexpected(ForgeError{std::string("internal fault: ") + error.what()});
  }
}

Decision give_up(const Bot& bot, const InboxItem& item, const std::string& why) {
  if (const auto* push = std::get_if<BranchPushed>(&item.event)) {
    return report_lost_push(bot, *push, why);
  }
  if (const auto* group = std::get_if<MergeGroupChanged>(&item.event)) {
    const CommitStatus status{group->thread.repository, group->commit, CommitState::error,
                              "The merge group's run could not start: " + why};
    return [&bot, status] { bot.groups(status.repository).set_status(status); };
  }
  const auto* seen = std::get_if<CommandSeen>(&item.event);
  return seen == nullptr ? [] {}
                         : reply_to(bot, *seen,
                                    "Nothing was started or stopped, because of an error on the server. Post "
                                    "the command again, or show this to its operator:\n\n" +
                                        code_block(why, 2000));
}

bool is_stopping(const Bot& bot) {
  pollfd watched{bot.stop_fd, POLLIN};
  return ::poll(&watched, 1, 0) > 0;
}

// Returns false if the event is to be given up. That never happens while its repository cannot be reached,
// since git also fails when the credentials do, and the reply could not be posted anyway.
bool postpone(const Bot& bot, const InboxItem& item, const ForgeError& error) {
  const Thread& thread = thread_of(item.event);
  const auto reached = error.transient || is_stopping(bot) ? tl::unexpected(ForgeError{.transient = true})
                                                           : bot.forge.locate(thread.repository);
  const bool transient = !reached && reached.error().transient;
  if (reached && item.retries >= (error.status == 0 ? k_most_git_retries : k_most_forge_retries)) {
    return false;
  }
  bot.store.postpone(
      item, transient ? k_outage_pause : std::min(Seconds(std::pow(3, item.retries)), k_longest_retry_pause),
      !transient);
  carry_out_waiting_kills(bot, thread);
  return true;
}

void handle(const Bot& bot, const InboxItem& item) {
  auto decision = item.crashes < k_most_crashes
                      ? decide(bot, item)
                      : give_up(bot, item, "the server died each time that it handled this");
  if (!decision) {
    const ForgeError error = decision.error();
    log_line(fmt::format("{}: {}", thread_of(item.event).name(), error.message));
    if (postpone(bot, item, error)) {
      return;
    }
    decision = give_up(bot, item, error.message);
  }
  bot.store.transaction([&] {
    (*decision)();
    bot.store.complete(item);
  });
}

}  // namespace

bool EventHandler::handle_next() const {
  const auto item = m_bot.store.claim_event();
  if (item) {
    try {
      handle(m_bot, *item);
    } catch (...) {
      m_bot.store.release(*item);
      throw;
    }
    m_bot.store.release(*item);
  }
  return item.has_value();
}

}  // namespace proctor
