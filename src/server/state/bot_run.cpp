#include "server/state/bot_run.hpp"

#include <array>

#include "base/json.hpp"
#include "server/state/stored_form.hpp"

namespace proctor {

std::span<const std::string_view> names_of(RunState /*state*/) {
  static constexpr std::array<std::string_view, 3> k_names{"waiting", "running", "ended"};
  return k_names;
}

std::span<const std::string_view> names_of(StopKind /*kind*/) {
  static constexpr std::array<std::string_view, 3> k_names{"cancel", "supersede", "pause"};
  return k_names;
}

std::string describe_base(const Revision& revision) {
  constexpr size_t k_short_id = 7;
  return revision.merge.empty()
             ? ""
             : "merged into " + revision.branch + " at " + revision.target.substr(0, k_short_id);
}

std::string owner_of_pull(int pull) {
  return "pull/" + std::to_string(pull);
}

ReuseScope reuse_scope(const BotRun& run) {
  const std::string branch = "branch/" + run.revision.branch;
  if (run.probe) {
    return {run.thread.repository, "bisect/" + run.revision.branch, {branch}};
  }
  if (run.group) {
    const std::string last = owner_of_pull(run.group->pull);
    return {run.thread.repository,
            "group/" + run.revision.commit,
            {branch, last},
            run.group->is_first ? std::vector<std::string>{} : std::vector{last}};
  }
  return run.thread.pull == 0 ? ReuseScope{run.thread.repository, branch}
                              : ReuseScope{run.thread.repository, owner_of_pull(run.thread.pull), {branch}};
}

void fields(const auto& visit, MergeGroup& group) {
  visit("pull", group.pull);
  visit("is_first", group.is_first);
}

void fields(const auto& visit, Baseline& baseline) {
  visit("pull", baseline.pull);
  visit("head", baseline.head);
  visit("tests", baseline.tests);
}

void fields(const auto& visit, ProbeRequest& probe) {
  visit("breakage", probe.breakage);
  visit("key", probe.key);
  visit("error", probe.error);
  visit("failed_commit", probe.failed_commit);
  visit("failed_run", probe.failed_run);
}

void fields(const auto& visit, ScheduledRun& schedule) {
  visit("name", schedule.name);
  visit("verifies_waivers", schedule.verifies_waivers);
}

// Operators' stores hold these keys. Keys may be added, but never renamed.
void fields(const auto& visit, BotRun& run) {
  fields(visit, run.thread);
  visit("commit", run.revision.commit);
  visit("branch", run.revision.branch);
  visit("target", run.revision.target);
  visit("merge", run.revision.merge);
  visit("tree", run.revision.tree);
  visit("merged_ms", run.revision.merged);
  visit("group", run.group);
  visit("user", run.user);
  visit("command", run.command);
  visit("comment_key", run.comment_key);
  visit("full", run.full);
  visit("retry", run.retry);
  visit("bystander", run.bystander);
  visit("needs_commit", run.needs_commit);
  visit("baseline", run.baseline);
  visit("probe", run.probe);
  visit("schedule", run.schedule);
  visit("own_context", run.own_context);
  visit("high_priority", run.high_priority);
  visit("vouched", run.approved);
  visit("reuse_from", run.reuse_from);
  visit("outputs_from", run.outputs_from);
  visit("plan", run.plan);
  visit("asked_ms", run.requested);
  visit("state", run.state);
  visit("estimate_s", run.estimate);
  visit("place", run.place);
  visit("slot", run.slot);
  visit("begun", run.begun);
  visit("crashes", run.crashes);
  visit("continues", run.continues);
  visit("gpu_time_s", run.gpu_time);
  visit("stop", run.stop);
  visit("stop_reason", run.stop_reason);
  visit("verdict", run.verdict);
  visit("summary", run.summary);
  visit("validated", run.validated);
  visit("started_ms", run.started);
  visit("ended_ms", run.ended);
  visit("keep_until_ms", run.keep_until);
}

// Every flag of `bot_options` needs a key here. A unit test checks that.
void fields(const auto& visit, RunOptions& options) {
  visit("stage_list", options.selection.stage_list);
  visit("extra_stage", options.selection.extra_stage);
  visit("gpu_type", options.selection.gpu_type);
  visit("test_backend", options.selection.test_backend);
  visit("tests", options.selection.tests);
  visit("post_merge", options.selection.post_merge);
  visit("skip_test", options.selection.skip_test);
  visit("add_multi_gpu", options.selection.add_multi_gpu);
  visit("only_multi_gpu", options.selection.only_multi_gpu);
  visit("disable_multi_gpu", options.selection.disable_multi_gpu);
  visit("disable_narrowing", options.selection.disable_narrowing);
  visit("debug", options.selection.debug);
  visit("reuse", options.reuse);
  visit("reuse_run", options.reuse_run);
  visit("disable_reuse", options.disable_reuse);
  visit("disable_fail_fast", options.disable_fail_fast);
  visit("detailed_log", options.detailed_log);
  visit("high_priority", options.high_priority);
  visit("repeat", options.repeat);
  visit("list", options.list);
  visit("exclude_stage", options.selection.exclude_stage);
  visit("excluded_tests", options.selection.excluded_tests);
  visit("ignore_waivers", options.selection.ignore_waivers);
}

std::string encode_run_request(const std::optional<RunOptions>& request) {
  return dump(to_json_value(request));
}

std::optional<RunOptions> decode_run_request(std::string_view text) {
  return decode_fields<std::optional<RunOptions>>(text).value_or(std::nullopt);
}

std::string encode(const BotRun& run) {
  return dump(to_json_value(run));
}

std::optional<BotRun> decode_bot_run(std::string_view text) {
  return decode_fields<BotRun>(text);
}

}  // namespace proctor
