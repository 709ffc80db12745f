#include "server/workers/catch_up.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/date.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "server/commands/merge_groups.hpp"
#include "server/state/known_tips.hpp"
#include "server/state/repository_ids.hpp"
#include "server/state/service_log.hpp"
#include "server/workers/waiting_kills.hpp"

namespace proctor {
namespace {

// A forge may list a comment a little after a later one.
constexpr std::chrono::minutes k_overlap{2};
constexpr const char* k_caught_up_key = "caught-up";

std::string default_tip_key(const std::string& repository) {
  return "default-branch:" + repository;
}

WallTime stored_time(const Bot& bot, const std::string& key) {
  return parse_timestamp(bot.store.value(key)).value_or(bot.clock.wall_time());
}

ForgeResult<> catch_up_on_comments(const Bot& bot, const std::string& repository) {
  const std::string key = "comments-seen:" + repository;
  const WallTime seen = stored_time(bot, key);
  const WallTime since = comments_seen_until(bot, repository);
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
      bot.store.set_value(key, format_utc(latest));
      bot.store.set_value(k_caught_up_key, format_utc(bot.clock.wall_time()));
    });
  });
}

ForgeResult<> catch_up_on_pulls(const Bot& bot, const std::string& repository) {
  return bot.forge.open_pulls(repository).map([&](const std::vector<PullRequest>& pulls) {
    const WallTime first_start = stored_time(bot, "first-start:" + repository);
    for (const PullRequest& pull : pulls) {
      const WallTime updated = pull.updated.value_or(bot.clock.wall_time());
      bot.store.transaction([&] {
        PullState state = bot.store.pull_state({repository, pull.number});
        if (state.checked.empty() &&
            updated < first_start) {  // unchanged since the server first started, so it gets no checks
          state.announce(pull.head, updated);
          state.update_from(pull);
          state.checked = digest_of(pull);
          bot.store.save(state);
        } else if (state.checked != digest_of(pull) || state.announced_head != pull.head || !state.open) {
          bot.store.receive(PullChanged{state.thread, pull.head, updated});
        }
      });
    }
    for (const PullState& state : bot.store.open_pulls(repository)) {
      if (std::ranges::find(pulls, state.thread.pull, &PullRequest::number) == pulls.end()) {
        bot.store.receive(PullChanged{state.thread});
      }
    }
  });
}

// A branch that only a change of the server's file has brought in was not pushed to, so it gets no run.
void receive_moved_branches(BotStore& store, const Repository& repository, BranchTips tips,
                            const std::string& default_branch) {
  const std::string tips_key = "branch-tips:" + repository.name;
  const std::string patterns_key = "branch-patterns:" + repository.name;
  const std::string patterns = store.value(patterns_key);
  const auto was_watched = [&](const std::string& branch) {
    return std::ranges::any_of(lines(patterns),
                               [&](std::string_view pattern) { return wildcard_match(pattern, branch); });
  };
  std::erase_if(tips, [&](const auto& tip) { return !repository.watches(tip.first, false); });
  BranchTips before = decode_tips(store.value(tips_key));
  store.set_value(tips_key, encode_tips(tips));
  store.set_value(patterns_key, join(repository.branches, "\n"));
  for (const auto& [branch, commit] : before) {
    tips.try_emplace(branch);  // without a commit, the event says that it is deleted
  }
  for (const auto& [branch, commit] : tips) {
    if (branch != default_branch && before[branch] != commit && was_watched(branch)) {
      store.receive(BranchPushed{{repository.name}, branch, commit, "", false});
    }
  }
}

ForgeResult<> catch_up_on_other_branches(const Bot& bot, const Repository& repository,
                                         const std::string& default_branch) {
  const auto tips = repository.branches.empty() ? BranchTips{} : bot.sources.branch_tips(repository);
  if (!tips) {
    return git_failure(tips.error());
  }
  bot.store.transaction([&] { receive_moved_branches(bot.store, repository, *tips, default_branch); });
  return {};
}

// Returns the default branch's name.
ForgeResult<std::string> catch_up_on_default_branch(const Bot& bot, const std::string& repository) {
  return bot.forge.default_branch(repository).map([&](const BranchPushed& tip) {
    bot.store.transaction([&] {
      if (const std::string before = last_default_tip(bot, repository);
          !before.empty() && before != tip.commit && is_commit_id(tip.commit)) {
        bot.store.receive(tip);
      }
      bot.store.set_value(default_tip_key(repository), tip.commit);
      note_default_branch(bot.store, repository, tip.branch);
    });
    return tip.branch;
  });
}

ForgeResult<> catch_up_on_branches(const Bot& bot, const Repository& repository) {
  if (!repository.post_merge) {
    return {};
  }
  return catch_up_on_default_branch(bot, repository.name).and_then([&](const std::string& branch) {
    return catch_up_on_other_branches(bot, repository, branch);
  });
}

// A group that is ahead of another goes first, as its event would have.
void receive_in_queue_order(BotStore& store, std::vector<MergeGroupChanged> groups) {
  while (!groups.empty()) {
    auto next = std::ranges::find_if(groups, [&](const MergeGroupChanged& group) {
      return std::ranges::count(groups, group.parent, &MergeGroupChanged::commit) == 0;
    });
    next = next == groups.end() ? groups.begin() : next;
    store.receive(*next);
    groups.erase(next);
  }
}

// A queue that has never sent an event may not want the status, so it gets no runs. A group that is newly
// listed gets some time for its event, which can do more.
ForgeResult<> catch_up_on_groups(const Bot& bot, const std::string& repository) {
  GroupTable& table = bot.store.groups();
  if (!table.has_any(repository)) {
    return {};
  }
  const WallTime settled = bot.clock.wall_time() - k_overlap;
  return bot.forge.merge_groups(repository).map([&](std::vector<MergeGroupChanged>&& listed) {
    bot.store.transaction([&] {
      for (const QueuedGroup& group : table.queued(repository)) {
        if (group.seen < settled &&
            std::ranges::count(listed, group.commit, &MergeGroupChanged::commit) == 0) {
          bot.store.receive(
              MergeGroupChanged{.thread = {repository}, .destroyed = true, .commit = group.commit});
        }
      }
      note_listed_groups(bot, listed);
      std::erase_if(listed, [&](const MergeGroupChanged& event) {
        const QueuedGroup group = table.find(repository, event.commit).value_or(QueuedGroup{});
        return group.is_answered() || !group.is_queued || group.seen >= settled;
      });
      receive_in_queue_order(bot.store, listed);
    });
  });
}

// Learns the repository's id the first time, and logs when its name has changed.
ForgeResult<> follow_repository(const Bot& bot, const Repository& repository) {
  return bot.forge.locate(repository.name).map([&](const RepositoryIdentity& found) {
    if (found.id == 0) {
      return;
    }
    if (repository.id == 0) {
      bot.forge.pin(repository.name, {found.id, repository.listed_name()});
      remember_id(bot.config, bot.store, repository, found.id);
    }
    const std::string key = "name-seen:" + repository.name;
    if (!equal_ignoring_case(found.name, repository.listed_name()) && bot.store.value(key) != found.name) {
      log_line(fmt::format("{} is now called {}, and the server follows it", repository.listed_name(),
                           found.name));
      bot.store.set_value(key, found.name);
    }
  });
}

}  // namespace

void record_first_start(const Bot& bot, const Repository& repository) {
  for (const char* kind : {"first-start:", "comments-seen:"}) {
    if (bot.store.value(kind + repository.name).empty()) {
      bot.store.set_value(kind + repository.name, format_utc(bot.clock.wall_time()));
    }
  }
}

WallTime comments_seen_until(const Bot& bot, const std::string& repository) {
  return std::max<WallTime>(stored_time(bot, "comments-seen:" + repository) - k_overlap,
                            stored_time(bot, "first-start:" + repository));
}

std::string last_default_tip(const Bot& bot, const std::string& repository) {
  return bot.store.value(default_tip_key(repository));
}

// A store of an older version knows only the time of its last comment.
WallTime last_caught_up(const Bot& bot) {
  auto times = bot.store.values("comments-seen:");
  times[""] = bot.store.value(k_caught_up_key);
  WallTime last;
  for (const auto& [repository, time] : times) {
    last = std::max(last, parse_timestamp(time).value_or(last));
  }
  return last;
}

// Comments are fetched first, so that each is judged by the heads that were known before it.
ForgeResult<> catch_up(const Bot& bot, const Repository& repository) {
  return follow_repository(bot, repository)
      .and_then([&] { return catch_up_on_comments(bot, repository.name); })
      .and_then([&] { return catch_up_on_pulls(bot, repository.name); })
      .and_then([&] { return catch_up_on_branches(bot, repository); })
      .and_then([&] { return catch_up_on_groups(bot, repository.name); })
      .and_then([&] { return remember_writers(bot, repository.name); });
}

}  // namespace proctor
