#include "server/commands/branch_runs.hpp"

#include <fmt/core.h>

namespace proctor {
namespace {

// How the pages show the request of a run after a push.
constexpr const char* k_post_merge_command = "/bot run --post-merge --disable-fail-fast --disable-reuse-test";

// The inbox knows a second delivery only of a push to the default branch. Another branch may be deleted,
// which cancels its runs, and then be made again at the same commit.
std::string pushed_run_key(const BranchPushed& push) {
  return fmt::format("pushed-run:{}:{}:{}", push.thread.repository, push.branch, push.commit);
}

bool has_run_for(BotStore& store, const BranchPushed& push) {
  return !push.is_default && !store.value(pushed_run_key(push)).empty();
}

// One commit can be on several branches, and the verdict of one must not replace another's.
std::string own_context_of(const BranchPushed& push) {
  return push.is_default ? "" : fmt::format("{}/{}", k_post_merge_context, push.branch);
}

// Deliveries can be late, so a branch counts as deleted only if it is missing now.
Result<bool> is_gone(const Bot& bot, const Repository& repository, const std::string& branch) {
  return bot.sources.branch_tips(repository).map([&](const BranchTips& tips) {
    return !tips.contains(branch);
  });
}

Decision stop_runs_of_branch(const Bot& bot, const BranchPushed& push) {
  return [&bot, push] {
    bot.queue().stop_runs(push.thread, StopKind::cancel, "The branch was deleted", [&](const BotRun& run) {
      const bool is_affected = run.revision.branch == push.branch && (run.is_post_merge() || run.schedule);
      if (is_affected && run.is_post_merge()) {
        bot.store.set_value(pushed_run_key({push.thread, push.branch, run.revision.commit}), "");
      }
      return is_affected;
    });
  };
}

Decision admit_post_merge(const Bot& bot, const BranchPushed& push, const Revision& revision) {
  return [&bot, push, revision] {
    BotRun run{
        .thread = push.thread,
        .revision = revision,
        .own_context = own_context_of(push),
        .user = push.user,
        .command = k_post_merge_command,
        .request =
            RunOptions{.selection = {.post_merge = true}, .disable_reuse = true, .disable_fail_fast = true},
        .full = true,
        .requested = bot.clock.wall_time()};
    bot.queue().admit(run);
    if (!push.is_default) {
      bot.store.set_value(pushed_run_key(push), std::to_string(run.id));
    }
  };
}

}  // namespace

// The commit is not planned here. If its files have errors, the run reports that in the status.
ForgeResult<Decision> decide_post_merge(const Bot& bot, const Repository& repository,
                                        const BranchPushed& push) {
  if (!repository.watches(push.branch, push.is_default) || has_run_for(bot.store, push)) {
    return [] {};
  }
  if (push.is_deletion()) {
    const auto gone = is_gone(bot, repository, push.branch);
    if (!gone) {
      return git_failure(gone.error());
    }
    return *gone ? stop_runs_of_branch(bot, push) : [] {};
  }
  const auto revision = bot.sources.fetch_push(repository, push);
  if (revision) {
    return admit_post_merge(bot, push, *revision);
  }
  if (!push.is_default && is_gone(bot, repository, push.branch).value_or(false)) {
    return stop_runs_of_branch(bot, push);
  }
  return git_failure(revision.error());
}

Decision report_lost_push(const Bot& bot, const BranchPushed& push, const std::string& why) {
  return [&bot, push, why] {
    CommitStatus status{push.thread.repository, push.commit, CommitState::error,
                        "The post-merge run could not start: " + why};
    if (push.is_default) {
      bot.queue().set_post_merge_status(status, true);
    } else if (!push.is_deletion()) {
      status.context = own_context_of(push);
      bot.store.send(status);
    }
  };
}

}  // namespace proctor
