#include "server/workers/catch_up.hpp"

#include <algorithm>

#include "base/date.hpp"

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
        for (const ForgeEvent& event :
             comment.written < since ? std::vector<ForgeEvent>{} : commands_in(repository, comment)) {
          bot.store.receive(event);
        }
      }
      bot.store.set_fact(key, format_utc(latest));
    });
  });
}

Answer<> catch_up_on_pulls(const Bot& bot, const std::string& repository) {
  return bot.forge.open_pulls(repository).map([&](const std::vector<PullRequest>& pulls) {
    const WallTime first_start = time_fact(bot, "first-start:" + repository);
    for (const PullRequest& pull : pulls) {
      const WallTime updated = pull.updated.value_or(wall_now());
      bot.store.transaction([&] {
        PullNotes notes = bot.store.notes({repository, pull.number});
        if (notes.checked.empty() &&
            updated < first_start) {  // untouched since the bot came, so it gets no checks
          notes.announce(pull.head, updated);
          notes.look_at(pull);
          notes.checked = digest_of(pull);
          bot.store.save(notes);
        } else if (notes.checked != digest_of(pull) || notes.announced_head != pull.head || !notes.open) {
          bot.store.receive(PullChanged{notes.thread, pull.head, updated});
        }
      });
    }
    for (const PullNotes& notes : bot.store.open_pulls(repository)) {
      if (std::ranges::find(pulls, notes.thread.pull, &PullRequest::number) == pulls.end()) {
        bot.store.receive(PullChanged{notes.thread});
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
