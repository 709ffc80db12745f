#include "server/commands/branch_runs.hpp"

namespace proctor {
namespace {

// How the pages show the request of a run after a push.
constexpr const char* k_post_merge_command = "/bot run --post-merge --disable-fail-fast --disable-reuse-test";

}  // namespace

// The commit is not planned here. If its files have errors, the run reports that in the status.
ForgeResult<Decision> decide_post_merge(const Bot& bot, const Repository& repository,
                                        const BranchPushed& push) {
  if (!repository.post_merge) {
    return [] {};
  }
  const auto revision = bot.sources.fetch_push(repository, push);
  if (!revision) {
    return git_failure(revision.error());
  }
  return [&bot, push, revision = *revision] {
    BotRun run{
        .thread = push.thread,
        .revision = revision,
        .user = push.user,
        .command = k_post_merge_command,
        .request =
            RunOptions{.selection = {.post_merge = true}, .disable_reuse = true, .disable_fail_fast = true},
        .full = true,
        .requested = bot.clock.wall_time()};
    bot.queue().admit(run);
  };
}

}  // namespace proctor
