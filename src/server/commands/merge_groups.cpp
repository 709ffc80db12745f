#include "server/commands/merge_groups.hpp"

#include <fmt/core.h>

#include <algorithm>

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

std::vector<BotRun> runs_of_last_pull(const Bot& bot, const Thread& thread, int pull) {
  return pull != 0 ? bot.store.runs_of({thread.repository, pull}) : std::vector<BotRun>{};
}

bool has_probe(const BranchPolicy& policy) {
  return std::ranges::any_of(policy.inputs, [](const InputSettings& settings) {
    return !settings.project.probe.empty() || std::ranges::any_of(settings.stages, [](const auto& stage) {
      return !stage.second.rules.probe.empty();
    });
  });
}

// A group holds the changes of the groups ahead, and so it lacks any stage that they were allowed to lack.
bool inherits_approval(const Bot& bot, const MergeGroupChanged& group) {
  const auto runs = runs_of_last_pull(bot, group.thread, group.pull);
  const auto full = std::ranges::find_if(runs, &BotRun::full);
  return (full != runs.end() && full->approved && full->revision.commit == runs.front().revision.commit) ||
         bot.store.value(group_key(group.thread, group.parent)) == k_group_approved;
}

// A forecast knows neither what a probe would say now, nor whether the results add up to a pass. So the group
// must hold the very merge that its pull request has proven, or else that must be proven and have no probe.
bool is_proven(const Bot& bot, const BotRun& group, const Preparation& prepared) {
  const auto runs = runs_of_last_pull(bot, group.thread, group.group->pull);
  const auto view =
      runs.empty() ? std::nullopt : bot.gate().view(group.thread.repository, runs.front().revision.commit);
  if (!view || !view->gate.proven || view->commit.run != runs.front().id) {
    return false;
  }
  const Revision& last = runs.front().revision;
  return (last.tree == group.revision.tree && last.target == group.revision.target &&
          last.branch == group.revision.branch &&
          bot.clock.wall_time() - last.merged < prepared.merge_lifetime) ||
         (prepared.forecast.running.empty() && !has_probe(prepared.planning->catalog->config.policy));
}

// A test may have failed after the pull request has joined the queue, and the group's run may not hold it.
bool pull_has_failure(const Bot& bot, const BotRun& group) {
  const std::string& repository = group.thread.repository;
  const auto view = bot.gate().view(repository, bot.store.pull_state({repository, group.group->pull}).head);
  return view && view->commit.overridden.empty() && !view->gate.standing.empty();
}

// Returns nothing if the group needs its run.
std::optional<Conclusion> conclusion_without_running(const Bot& bot, const BotRun& group,
                                                     const Preparation& prepared) {
  if (!prepared.planning) {
    return conclude_without_record(Verdict::incomplete, prepared.diagnostics.text());
  }
  if (prepared.review.needs_approval() && !group.approved) {
    return Conclusion{
        .verdict = Verdict::failed,
        .summary = "The group lacks a required stage, and nobody on the skip list has approved of that"};
  }
  if (pull_has_failure(bot, group)) {
    return Conclusion{.verdict = Verdict::failed,
                      .summary = fmt::format("A failure stands in pull request {}", group.group->pull)};
  }
  if (prepared.planning->plan.empty() && !prepared.review.exemption.empty()) {
    return Conclusion{.verdict = Verdict::passed, .summary = "Nothing to run: " + prepared.review.exemption};
  }
  if (!prepared.planning->plan.empty() && is_proven(bot, group, prepared)) {
    return Conclusion{.verdict = Verdict::passed,
                      .summary = "Every required test is already proven for this content"};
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
          conclusion = conclusion_without_running(bot, wanted, *prepared)] {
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
