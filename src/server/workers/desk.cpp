#include "server/workers/desk.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <cmath>

#include "base/overloaded.hpp"
#include "report/markdown_text.hpp"
#include "report/terminal.hpp"
#include "server/commands/command_desk.hpp"
#include "server/commands/planned_commands.hpp"
#include "server/commands/pull_checks.hpp"
#include "server/state/service_log.hpp"

namespace proctor {
namespace {

// The pauses triple. A forge may not know a new pull request for a moment, and a proxy may answer 404 while
// the forge restarts.
constexpr int k_most_git_setbacks = 2;
constexpr int k_most_forge_setbacks = 7;
constexpr int k_most_crashes = 4;
constexpr Seconds k_outage_pause{5};

// The note is a courtesy, so trouble with git only leaves it out.
bool edits_only_waivers(const Bot& bot, const Repository& repository, const PullRequest& pull) {
  const Mirror mirror = bot.mirror(repository);
  const auto revision = mirror.fetch(pull);
  const auto files = revision.and_then(
      [&](const Revision& fetched) { return mirror.changed_files(mirror.fork_point(fetched), pull.head); });
  return files && *files == std::vector{waive_path_at(mirror.folder(), revision->target)};
}

Decision decide_checks(const Bot& bot, const Repository& repository, const Thread& thread,
                       const PullRequest& pull) {
  const PullChecks& checks = repository.checks;
  const auto findings = check_pull(checks, pull);
  const std::string text =
      checks_comment(findings, checks.waiver_note && edits_only_waivers(bot, repository, pull));
  const StatusLetter status{thread.repository,
                            pull.head,
                            findings.empty() ? CommitState::success : CommitState::failure,
                            findings.empty() ? "The title and description are in order" : findings.front(),
                            "",
                            k_checks_context};
  return [&bot, &checks, thread, text, status] {
    if (checks.gate()) {
      bot.store.send(status.key(), status);
    }
    if (const std::string key = "checks:" + thread.name(); !text.empty() || bot.store.has_letter(key)) {
      bot.store.send(
          key,
          CommentLetter{thread,
                        text.empty() ? "The checks of this pull request have nothing more to say.\n" : text});
    }
  };
}

// Deliveries come late and out of order, so the forge is asked how the pull request stands.
Answer<Decision> decide_change(const Bot& bot, const Repository& repository, const PullChanged& change) {
  return bot.forge.pull(change.thread).map([&](PullRequest&& pull) -> Decision {
    pull.number = change.thread.pull;
    const Decision checks = pull.open ? decide_checks(bot, repository, change.thread, pull) : [] {};
    return [&bot, change, pull, checks] {
      PullNotes notes = bot.store.notes(change.thread);
      notes.announce(change.head, change.updated);
      notes.look_at(pull);
      notes.checked = digest_of(pull);
      bot.store.save(notes);
      RunQueue queue = bot.queue();
      if (!pull.open) {
        queue.call_off(change.thread, StopKind::cancel, "The pull request was closed");
        return;
      }
      queue.call_off(change.thread, StopKind::cancel,
                     fmt::format("The head moved to {}; `/bot run` tests that", short_commit(pull.head)),
                     [&](const BotRun& run) { return run.revision.commit != pull.head; });
      queue.call_off(change.thread, StopKind::cancel,
                     "The target branch was changed; `/bot run` tests against the new one",
                     [&](const BotRun& run) { return run.revision.branch != pull.branch; });
      queue.withdraw_if_retargeted(change.thread, pull);
      checks();
    };
  });
}

Answer<Decision> decide(const Bot& bot, const InboxItem& item) {
  const Repository* repository = bot.config.find(thread_of(item.event).repository);
  if (repository == nullptr) {
    return [] {};
  }
  try {
    return std::visit(
        Overloaded{[&](const CommandSeen& seen) { return decide_command(bot, *repository, seen); },
                   [&](const PullChanged& change) { return decide_change(bot, *repository, change); },
                   [&](const BranchPushed& push) { return decide_post_merge(bot, *repository, push); }},
        item.event);
  } catch (const std::exception& error) {
    return tl::unexpected(ForgeError{std::string("internal fault: ") + error.what()});
  }
}

Decision give_up(const Bot& bot, const InboxItem& item, const std::string& why) {
  if (const auto* push = std::get_if<BranchPushed>(&item.event)) {
    const StatusLetter status{push->thread.repository, push->commit, CommitState::error,
                              "The post-merge run could not start: " + why};
    return [&bot, status] { bot.store.send(status.key(), status); };
  }
  const auto* seen = std::get_if<CommandSeen>(&item.event);
  return seen == nullptr ? [] {}
                         : reply_to(bot, *seen,
                                    "Nothing was started or stopped, because of trouble at the server. Post "
                                    "the command again, "
                                    "or show this to its operator:\n\n" +
                                        code_block(why, 2000));
}

bool is_stopping(const Bot& bot) {
  pollfd watched{bot.stop_fd, POLLIN};
  return ::poll(&watched, 1, 0) > 0;
}

void handle(const Bot& bot, const InboxItem& item) {
  auto decision = item.crashes < k_most_crashes
                      ? decide(bot, item)
                      : give_up(bot, item, "the server died each time that it took this up");
  if (!decision) {
    const ForgeError error = decision.error();
    const bool passing = error.passing || is_stopping(bot);
    log_line(fmt::format("{}: {}", thread_of(item.event).name(), error.message));
    if (passing || item.setbacks < (error.status == 0 ? k_most_git_setbacks : k_most_forge_setbacks)) {
      bot.store.postpone(item, passing ? k_outage_pause : Seconds(std::pow(3, item.setbacks)), !passing);
      return;
    }
    decision = give_up(bot, item, error.message);
  }
  bot.store.transaction([&] {
    (*decision)();
    bot.store.settle(item);
  });
}

}  // namespace

bool handle_next_event(const Bot& bot) {
  const auto item = bot.store.take_up();
  if (item) {
    try {
      handle(bot, *item);
    } catch (...) {
      bot.store.put_down(*item);
      throw;
    }
    bot.store.put_down(*item);
  }
  return item.has_value();
}

}  // namespace proctor
