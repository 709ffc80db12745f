#include "server/commands/merge_groups.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace proctor {
namespace {

// The store notes each group that has been dealt with, because deliveries repeat and overtake each other.
constexpr const char* k_group_answered = "answered";
constexpr const char* k_group_approved = "approved";

std::string group_key(const Thread& thread, const std::string& commit) {
  return "merge-group:" + thread.repository + ":" + commit;
}

Decision cancel_group(const Bot& bot, const MergeGroupChanged& group) {
  return [&bot, group] {
    if (const std::string key = group_key(group.thread, group.commit); bot.store.value(key).empty()) {
      bot.store.set_value(key, k_group_answered);
    }
    bot.queue().stop_runs(
        group.thread, StopKind::cancel, "The merge queue has dropped this group",
        [&](const BotRun& run) { return run.group && run.revision.commit == group.commit; });
  };
}

// A group holds the changes of the groups ahead, and so it lacks any stage that they were allowed to lack.
bool inherits_approval(const Bot& bot, const MergeGroupChanged& group) {
  const auto runs =
      group.pull != 0 ? bot.store.runs_of({group.thread.repository, group.pull}) : std::vector<BotRun>{};
  const auto full = std::ranges::find_if(runs, &BotRun::full);
  return (full != runs.end() && full->approved && full->revision.commit == runs.front().revision.commit) ||
         bot.store.value(group_key(group.thread, group.parent)) == k_group_approved;
}

// Returns nothing if the group needs its run.
std::optional<Conclusion> conclusion_without_running(const Preparation& prepared, bool approved) {
  if (!prepared.planning) {
    return conclude_without_record(Verdict::incomplete, prepared.diagnostics.text());
  }
  if (prepared.review.needs_approval() && !approved) {
    return Conclusion{
        .verdict = Verdict::failed,
        .summary = "The group lacks a required stage, and nobody on the skip list has approved of that"};
  }
  if (prepared.planning->plan.empty() && !prepared.review.exemption.empty()) {
    return Conclusion{.verdict = Verdict::passed, .summary = "Nothing to run: " + prepared.review.exemption};
  }
  return std::nullopt;
}

}  // namespace

ForgeResult<Decision> decide_merge_group(const Bot& bot, const Repository& repository,
                                         const MergeGroupChanged& group) {
  if (group.destroyed) {
    return cancel_group(bot, group);
  }
  const std::string key = group_key(group.thread, group.commit);
  if (!bot.store.value(key).empty()) {
    return [] {};
  }
  const auto revision = bot.sources.fetch_group(repository, group.commit, group.ref, group.branch);
  if (!revision) {
    return git_failure(revision.error());
  }
  const BotRun wanted{.thread = group.thread,
                      .revision = *revision,
                      .group = MergeGroup{group.pull},
                      .user = group.user,
                      .command = "/bot run",
                      .request = RunOptions{},
                      .full = true,
                      .approved = inherits_approval(bot, group),
                      .requested = bot.clock.wall_time()};
  const auto prepared =
      bot.sources.plan(repository, *revision, *wanted.request, bot.gate().query_for(wanted));
  if (!prepared) {
    return git_failure(prepared.error());
  }
  return [&bot, key, wanted, has_checks = repository.checks.sets_status(),
          conclusion = conclusion_without_running(*prepared, wanted.approved)] {
    bot.store.set_value(key, wanted.approved ? k_group_approved : k_group_answered);
    if (has_checks) {
      bot.store.send({wanted.thread.repository, wanted.revision.commit, CommitState::success,
                      "A merge group has no title or description to check", "", k_checks_context});
    }
    BotRun run = wanted;
    bot.queue().admit(run);
    if (conclusion) {
      bot.queue().conclude(run, *conclusion);
    }
  };
}

}  // namespace proctor
