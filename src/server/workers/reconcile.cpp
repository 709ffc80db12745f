#include "server/workers/reconcile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <vector>

#include "base/text.hpp"
#include "server/commands/replies.hpp"
#include "server/state/service_log.hpp"
#include "server/state/store_origin.hpp"
#include "server/workers/catch_up.hpp"
#include "server/workers/forgotten_evidence.hpp"
#include "server/workers/posted_comment.hpp"

namespace proctor {
namespace {

// Post-merge runs have no comment, so their numbers cannot be read back. The numbering skips this many, and
// one more for each such interval since the store was last used.
constexpr RunId k_skipped_numbers = 100;
constexpr std::chrono::seconds k_time_per_skipped_number{10};
constexpr RunId k_most_believable_gap = 100'000'000;
// The store keeps its delivered messages for longer than this.
constexpr std::chrono::days k_oldest_known_comment{60};
constexpr const char* k_lost_in_restore = "was lost when the server was restored from a backup";

std::string forgotten_key(const std::string& marker) {
  return "forgotten-comment:" + marker;
}

struct OwnComment {
  Thread thread;
  ForgeComment comment;
  PostedComment posted;
  std::optional<PullRequest> pull;  // asked for only if the comment's run is forgotten
};

bool is_open_run(BotStore& store, std::optional<RunId> id) {
  const auto run = id ? store.run(*id) : std::nullopt;
  return run && run->state != RunState::ended;
}

// What the forge shows of the time since the store was last used.
struct Traces {
  std::vector<OwnComment> comments;
  std::map<std::string, std::int64_t> last_comments;  // the newest id in each repository, whoever wrote it
  bool has_forgotten_push = false;
};

// The store deletes its old messages, but for those of open runs. So only a copy may take an old comment for
// a forgotten one.
ForgeResult<> read_recent_comments(const Bot& bot, const std::string& repository, bool of_copy,
                                   Traces& traces) {
  const WallTime since = comments_seen_until(bot, repository);
  const WallTime oldest = of_copy ? WallTime{} : bot.clock.wall_time() - k_oldest_known_comment;
  return bot.forge.login().and_then([&](const std::string& own) {
    return bot.forge.comments_since(repository, since).map([&](std::vector<ForgeComment>&& comments) {
      std::ranges::sort(comments, {}, &ForgeComment::id);
      traces.last_comments[repository] = comments.empty() ? 0 : comments.back().id;
      for (const ForgeComment& comment : comments) {
        const auto posted = read_posted_text(comment.body);
        if (posted && comment.pull != 0 && equal_ignoring_case(comment.user, own) &&
            (comment.written >= oldest || is_open_run(bot.store, posted->run))) {
          traces.comments.push_back({{repository, comment.pull}, comment, *posted});
        }
      }
    });
  });
}

// A post-merge run leaves no comment, but a status.
ForgeResult<> look_for_forgotten_push(const Bot& bot, const Repository& repository, Traces& traces) {
  const std::string known = last_default_tip(bot, repository.name);
  if (!repository.post_merge || known.empty()) {
    return {};
  }
  return bot.forge.default_branch(repository.name).and_then([&](const BranchPushed& tip) -> ForgeResult<> {
    const StatusMessage sent{
        {.repository = repository.name, .commit = tip.commit, .context = k_post_merge_context}};
    if (tip.commit == known || !is_commit_id(tip.commit) || bot.store.has_message(sent.key())) {
      return {};
    }
    return bot.forge.status_contexts(repository.name, tip.commit)
        .map([&](const std::vector<std::string>& contexts) {
          traces.has_forgotten_push =
              traces.has_forgotten_push || std::ranges::count(contexts, k_post_merge_context) > 0;
        });
  });
}

// A run's state and its comment change in one transaction, so a comment is never ahead of an unbroken store.
bool is_of_forgotten_run(BotStore& store, const OwnComment& own) {
  if (!own.posted.run ||
      store.value(forgotten_key(own.posted.marker) + ":run") == std::to_string(*own.posted.run)) {
    return false;
  }
  const auto run = store.run(*own.posted.run);
  return !run || (run->state != RunState::ended && !own.posted.is_open);
}

// What the store still means to say about this run and its pull request is older than what the forge shows.
void drop_outdated(const Bot& bot, const OwnComment& own) {
  std::set<std::string> heads{bot.store.pull_state(own.thread).head};
  for (BotRun& run : bot.store.runs_of(own.thread)) {
    heads.insert(run.revision.commit);
    // A pull request's new run supersedes its earlier ones.
    if (run.state != RunState::ended && run.id <= *own.posted.run) {
      run.state = RunState::ended;
      run.ended = bot.clock.wall_time();
      run.verdict = Verdict::incomplete;
      run.summary = fmt::format("Its result {}", k_lost_in_restore);
      run.plan.clear();
      bot.store.save(run);
    }
  }
  for (const OutboxItem& item : bot.store.undelivered_messages(Recipient::forge)) {
    const auto* message = std::get_if<StatusMessage>(&item.message);
    if (message != nullptr
            ? message->status.repository == own.thread.repository && heads.contains(message->status.commit)
            : comment_marker(item.key) == own.posted.marker) {
      bot.store.complete(item);
    }
  }
}

// Without this, the comment and the status would say for ever that the run is going on.
void report_lost_run(const Bot& bot, const OwnComment& own) {
  const std::string key = fmt::format("lost-run:{}", *own.posted.run);
  bot.store.send(key, CommentMessage{own.thread, fmt::format("Run {} {}. Post its command again.\n",
                                                             *own.posted.run, k_lost_in_restore)});
  if (own.pull && own.pull->open) {
    bot.store.send(CommitStatus{own.thread.repository, own.pull->head, CommitState::error,
                                fmt::format("Run {} {}", *own.posted.run, k_lost_in_restore)});
  }
}

// Returns true if the store had forgotten any of the comments.
bool remember_comments(BotStore& store, const std::vector<OwnComment>& comments) {
  std::set<std::string> known;
  for (const auto& [key, id] :
       comments.empty() ? std::map<std::string, std::int64_t>{} : store.comment_ids()) {
    known.insert(comment_marker(key));
  }
  bool has_forgotten = false;
  for (const OwnComment& own : comments) {
    if (const std::string key = forgotten_key(own.posted.marker);
        !known.contains(own.posted.marker) && store.value(key).empty()) {
      store.set_value(key, std::to_string(own.comment.id));
      has_forgotten = true;
    }
  }
  return has_forgotten;
}

void skip_run_numbers(const Bot& bot, const std::vector<OwnComment>& comments) {
  const RunId stored = bot.store.last_run_id();
  RunId last = stored;
  for (const OwnComment& own : comments) {
    const RunId shown = own.posted.run.value_or(0);  // anyone with write permission can edit a comment
    last = shown - stored < k_most_believable_gap ? std::max(last, shown) : last;
  }
  last += k_skipped_numbers +
          std::max<RunId>(0, (bot.clock.wall_time() - last_caught_up(bot)) / k_time_per_skipped_number);
  bot.store.use_up_run_ids(last);
  log_line(fmt::format(
      "the store is a copy, or is older than the bot's comments; the next run gets the number {}", last + 1));
}

void apply_traces(const Bot& bot, const Traces& traces, bool of_copy) {
  const std::vector<OwnComment>& comments = traces.comments;
  std::vector<const OwnComment*> forgotten;
  for (const OwnComment& own : comments) {
    if (is_of_forgotten_run(bot.store, own)) {
      forgotten.push_back(&own);
    }
  }
  if (remember_comments(bot.store, comments) || of_copy || !forgotten.empty() || traces.has_forgotten_push) {
    skip_run_numbers(bot, comments);
    for (const auto& [repository, last_comment] : traces.last_comments) {
      note_restore(bot.store, repository, last_comment, bot.clock.wall_time());
    }
  }
  for (const OwnComment* own : forgotten) {
    drop_outdated(bot, *own);
    restore_evidence(bot, own->thread, own->posted, own->pull);
    bot.store.set_value(forgotten_key(own->posted.marker) + ":run", std::to_string(*own->posted.run));
    log_line(fmt::format("{}: the store had forgotten run {}", own->thread.name(), *own->posted.run));
  }
  for (const OwnComment* own : forgotten) {
    if (own->posted.is_open) {
      report_lost_run(bot, *own);
    }
  }
  mark_as_original(bot.store, bot.config.private_folder());
}

}  // namespace

// Only a copy must wait for a repository that the forge refuses to show.
ForgeResult<> reconcile(const Bot& bot) {
  const bool of_copy = is_copy(bot.store, bot.config.private_folder());
  Traces traces;
  for (const Repository& repository : bot.config.repositories) {
    auto found = read_recent_comments(bot, repository.name, of_copy, traces).and_then([&] {
      return of_copy ? ForgeResult<>{} : look_for_forgotten_push(bot, repository, traces);
    });
    if (!found && (of_copy || found.error().transient)) {
      found.error().message = repository.name + ": " + found.error().message;
      return tl::unexpected(found.error());
    }
  }
  for (OwnComment& own : traces.comments) {
    if (is_of_forgotten_run(bot.store, own)) {
      const auto pull = bot.forge.pull(own.thread);
      if (!pull && pull.error().transient) {
        return tl::unexpected(pull.error());
      }
      own.pull = pull ? std::optional(*pull) : std::nullopt;
    }
  }
  bot.store.transaction([&] { apply_traces(bot, traces, of_copy); });
  return {};
}

std::int64_t forgotten_comment_id(BotStore& store, const std::string& key) {
  return parse_integer(store.value(forgotten_key(comment_marker(key)))).value_or(0);
}

// A reply to someone without permission has no key of its own, so any that came after the command counts.
bool was_answered(BotStore& store, const CommandSeen& seen) {
  const auto keys = keys_of_replies_to_anyone(seen, date_of(seen.written));
  return forgotten_comment_id(store, *identity_of(seen)) != 0 ||
         (seen.comment != 0 && std::ranges::any_of(keys, [&](const std::string& key) {
            return forgotten_comment_id(store, key) > seen.comment;
          }));
}

}  // namespace proctor
