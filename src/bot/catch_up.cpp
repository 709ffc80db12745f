#include "bot/catch_up.hpp"

#include <algorithm>

#include "base/date.hpp"
#include "bot/command_desk.hpp"
#include "bot/head_pin.hpp"

namespace proctor {
namespace {

// A forge may list a comment a little after a later one.
constexpr std::chrono::minutes k_overlap{2};

WallTime time_fact(const Bot& bot, const std::string& key) {
  return parse_timestamp(bot.store.fact(key)).value_or(wall_now());
}

Answer<> catch_up_on_comments(const Bot& bot, const std::string& repository) {
  const std::string key = "comments-seen:" + repository;
  const WallTime seen = time_fact(bot, key);
  const WallTime since = std::max<WallTime>(seen - k_overlap, time_fact(bot, "first-start:" + repository));
  return bot.forge.comments_since(repository, since).map([&](std::vector<ForgeComment>&& comments) {
    std::ranges::sort(comments, {}, &ForgeComment::id);
    bot.store.transaction([&] {
      WallTime latest = seen;
      for (const ForgeComment& comment : comments) {
        latest = std::max(latest, comment.written);
        // Others can edit a comment, so an edited one may not hold its writer's words.
        for (const ForgeEvent& event : comment.edited || comment.written < since
                                           ? std::vector<ForgeEvent>{}
                                           : commands_in(repository, comment)) {
          bot.store.receive(event);
        }
      }
      bot.store.set_fact(key, format_utc(latest));
    });
  });
}

Answer<> catch_up_on_pulls(const Bot& bot, const std::string& repository) {
  return bot.forge.open_pulls(repository).map([&](const std::vector<PullRequest>& pulls) {
    for (const PullRequest& pull : pulls) {
      const Thread thread{repository, pull.number};
      const KnownHead head{pull.head, pull.updated.value_or(wall_now())};
      // One that has not been touched since the bot came gets no checks.
      bot.store.transaction([&] {
        const auto known = parse_known_head(bot.store.fact(known_head_key(thread)));
        if (!known && head.since < time_fact(bot, "first-start:" + repository)) {
          bot.store.set_fact(known_head_key(thread), to_string(head));
        } else if (!known || known->commit != pull.head) {
          bot.store.receive(PullChanged{thread, head.commit, head.since});
        }
      });
    }
    for (const BotRun& run : bot.store.open_runs()) {
      const auto pull = std::ranges::find(pulls, run.thread.pull, &PullRequest::number);
      if (run.thread.repository == repository && run.thread.pull != 0 &&
          (pull == pulls.end() || pull->head != run.revision.commit || pull->branch != run.revision.branch)) {
        bot.store.receive(PullChanged{run.thread});
      }
    }
  });
}

Answer<> catch_up_on_branch(const Bot& bot, const std::string& repository) {
  return bot.forge.default_branch(repository).map([&](const BranchPushed& tip) {
    bot.store.transaction([&] {
      const std::string key = "default-branch:" + repository;
      if (const std::string before = bot.store.fact(key);
          !before.empty() && before != tip.commit && is_commit_id(tip.commit)) {
        bot.store.receive(tip);
      }
      bot.store.set_fact(key, tip.commit);
    });
  });
}

}  // namespace

void note_first_start(const Bot& bot, const Repository& repository) {
  for (const char* kind : {"first-start:", "comments-seen:"}) {
    if (bot.store.fact(kind + repository.name).empty()) {
      bot.store.set_fact(kind + repository.name, format_utc(wall_now()));
    }
  }
}

// Comments come first, so that each is judged by the heads that were known before it.
Answer<> catch_up(const Bot& bot, const Repository& repository) {
  return catch_up_on_comments(bot, repository.name)
      .and_then([&] { return catch_up_on_pulls(bot, repository.name); })
      .and_then(
          [&] { return repository.post_merge ? catch_up_on_branch(bot, repository.name) : Answer<>{}; });
}

}  // namespace proctor
