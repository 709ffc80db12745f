#include "server/commands/merge_groups.hpp"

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
    QueuedGroup dropped = bot.groups(group.thread.repository).describe(group);
    dropped.is_queued = false;
    bot.store.groups().save(dropped);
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

// Returns nothing if the group needs its run.
std::optional<Conclusion> conclusion_without_running(const Bot& bot, const BotRun& group,
                                                     const QueuedGroup& queued, const Preparation& prepared) {
  if (!prepared.planning) {
    return conclude_without_record(Verdict::incomplete, prepared.diagnostics.text());
  }
  if (prepared.review.needs_approval() && !group.approved) {
    return Conclusion{
        .verdict = Verdict::failed,
        .summary = "The group lacks a required stage, and nobody on the skip list has approved of that"};
  }
  if (const int pull = bot.groups(queued.repository).failing_pull(queued); pull != 0) {
    return Conclusion{.verdict = Verdict::failed, .summary = describe_failing_pull(pull)};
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

// The event of a group ahead may be late or lost. If the forge refuses the list, that group counts once its
// event has come.
ForgeResult<> learn_groups_ahead(const Bot& bot, const QueuedGroup& group) {
  if (group.parent.empty() || bot.store.groups().find(group.repository, group.parent)) {
    return {};
  }
  const auto listed = bot.forge.merge_groups(group.repository);
  if (!listed) {
    return listed.error().transient ? tl::unexpected(listed.error()) : ForgeResult<>{};
  }
  bot.store.transaction([&] { note_listed_groups(bot, *listed); });
  return {};
}

// Only an event proves that the queue has made a commit. A branch with the right name does not.
bool inherits_skip(const Bot& bot, const MergeGroupChanged& event, const QueuedGroup& group) {
  return !event.listed && !bot.groups(group.repository).skip_of(group).empty() &&
         (group.parent.empty() || bot.store.groups().find(group.repository, group.parent));
}

void answer_group(const Bot& bot, const QueuedGroup& group, bool approved, bool has_checks) {
  bot.store.set_value(group_key({group.repository}, group.commit),
                      approved ? k_group_approved : k_group_answered);
  if (has_checks) {
    bot.store.send({group.repository, group.commit, CommitState::success,
                    "A merge group has no title or description to check", "", k_checks_context});
  }
  bot.groups(group.repository).save(group);
}

}  // namespace

void note_listed_groups(const Bot& bot, const std::vector<MergeGroupChanged>& listed) {
  for (const MergeGroupChanged& event : listed) {
    if (!bot.store.groups().find(event.thread.repository, event.commit)) {
      GroupKeeper keeper = bot.groups(event.thread.repository);
      keeper.save(keeper.describe(event));
    }
  }
}

ForgeResult<Decision> decide_merge_group(const Bot& bot, const Repository& repository,
                                         const MergeGroupChanged& group) {
  if (group.destroyed) {
    return cancel_group(bot, group);
  }
  if (!bot.store.value(group_key(group.thread, group.commit)).empty()) {
    return [] {};
  }
  const auto revision = bot.sources.fetch_group(repository, group.commit, group.ref, group.branch);
  if (!revision) {
    return git_failure(revision.error());
  }
  QueuedGroup queued = bot.groups(repository.name).describe(group);
  if (queued.parent == revision->target) {
    queued.parent.clear();
  }
  if (const auto learned = learn_groups_ahead(bot, queued); !learned) {
    return tl::unexpected(learned.error());
  }
  const bool has_checks = repository.checks.sets_status();
  queued.is_skipped = inherits_skip(bot, group, queued);
  if (queued.is_skipped) {
    return [&bot, queued, has_checks] { answer_group(bot, queued, true, has_checks); };
  }
  BotRun wanted{.thread = group.thread,
                .revision = *revision,
                .group = MergeGroup{group.pull, group.parent == revision->target},
                .user = group.user,
                .command = "/bot run",
                .request = RunOptions{},
                .full = true,
                .approved = !group.listed && inherits_approval(bot, group),
                .requested = bot.clock.wall_time()};
  const auto prepared =
      bot.sources.plan(repository, *revision, *wanted.request, bot.gate().query_for(wanted));
  if (!prepared) {
    return git_failure(prepared.error());
  }
  wanted.outputs_from = prepared->forecast.outputs_from;
  return [&bot, queued, wanted, has_checks,
          conclusion = conclusion_without_running(bot, wanted, queued, *prepared)] {
    answer_group(bot, queued, wanted.approved, has_checks);
    BotRun run = wanted;
    bot.queue().admit(run);
    if (conclusion) {
      bot.queue().conclude(run, *conclusion);
    }
  };
}

}  // namespace proctor
