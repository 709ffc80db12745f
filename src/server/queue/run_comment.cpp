#include "server/queue/run_comment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.hpp"
#include "report/markdown_report.hpp"
#include "report/markdown_text.hpp"
#include "report/observation_text.hpp"
#include "report/terminal.hpp"
#include "server/gate/gate_text.hpp"

namespace proctor {
namespace {

// These limits keep a comment under 65,000 bytes, even with every part at its longest.
constexpr size_t k_part_bytes = 3000;
constexpr size_t k_results_bytes = 28'000;

std::vector<std::string> loss_items(const std::vector<Review::Loss>& losses) {
  std::vector<std::string> items(losses.size());
  std::ranges::transform(losses, items.begin(), [](const Review::Loss& loss) {
    return fmt::format("{} {}: {}", loss.test.empty() ? "the stage" : inline_code(loss.test) + " in",
                       inline_code(loss.stage), loss.how);
  });
  return items;
}

std::vector<std::string> code_items(const std::vector<std::string>& texts) {
  std::vector<std::string> items(texts.size());
  std::ranges::transform(texts, items.begin(), [](const std::string& text) { return inline_code(text); });
  return items;
}

std::vector<std::string> unwaived_items(const Review& review, const RunRecord* record) {
  std::map<std::pair<std::string_view, std::string_view>, Outcome> outcomes;
  for (size_t i = 0; record != nullptr && !review.unwaived.empty() && i < record->stages.size(); ++i) {
    for (const TestRecord& test : record->stages[i].tests) {
      outcomes[{record->stages[i].header.name, test.id}] = test.result.outcome;
    }
  }
  std::vector<std::string> items;
  for (const auto& [stage, test] : review.unwaived) {
    const auto found = outcomes.find({stage, test});
    const std::string result = found == outcomes.end() ? "not in this run"
                               : found->second == Outcome::reused
                                   ? "passed earlier on the same code"
                                   : replace_all(to_string(found->second), "_", " ");
    items.push_back(inline_code(test) + " in " + inline_code(stage) +
                    (record != nullptr ? ": " + result : ""));
  }
  return items;
}

std::string describe_partial(const Review& review, const std::vector<std::string>& flags) {
  constexpr size_t k_most_named = 8;
  std::vector<std::string> gaps;
  if (!review.missing.empty()) {
    gaps.push_back(inline_codes(review.missing, k_most_named));
  }
  if (!review.cut.empty()) {
    gaps.push_back("some tests of " + inline_codes(review.cut, k_most_named));
  }
  return flags.empty() || gaps.empty()
             ? ""
             : fmt::format("Partial: it leaves out {}. Its results add up with those of other runs.\n\n",
                           join(gaps, ", and "));
}

// After a run, the gate says what is to be done about a lacking stage.
std::string describe_requirements(const Review& review, const Revision& revision, bool approved,
                                  bool has_ended) {
  if (!review.needs_approval() || (review.target_unreadable && has_ended && !approved)) {
    return "";
  }
  const std::string branch = inline_code(revision.branch);
  return (review.target_unreadable
              ? fmt::format("**The files on {} have errors, so its required stages are not known.**\n\n",
                            branch)
              : titled_list("Required by " + branch + ", but not in this branch's full run",
                            loss_items(review.lacking), k_part_bytes)) +
         (approved    ? "Someone on the skip list started this run, and so approves of that.\n\n"
          : has_ended ? ""
                      : "Someone on the skip list can approve of that by starting a full run.\n\n");
}

// A GPU stage of a full run serves as the example, if there is one.
std::string describe_lists(const Preparation& prepared) {
  const auto& stages = prepared.planning->catalog->definitions;
  const auto example = std::ranges::min_element(stages, {}, [](const StageDefinition& stage) {
    return std::tuple(stage.is_step() || stage.disabled, stage.gpus == 0, stage.gpus);
  });
  return prepared.gate && example != stages.end()
             ? describe_edited_lists(prepared.gate->edited_lists, example->name)
             : "";
}

std::string describe_reuse(const RunRecord& record, const Plan& plan) {
  ReuseForecast reuse;
  for (const StageRecord& stage : record.stages) {
    std::ranges::transform(stage.tests, std::back_inserter(reuse.stages.emplace_back()),
                           [](const TestRecord& test) {
                             return TestForecast{.reused = test.result.reused_from.has_value(),
                                                 .parts = test.parts.size(),
                                                 .proven_parts = count_reused_parts(test)};
                           });
  }
  return describe_savings(forecast_run(plan, &reuse, 0));
}

std::string describe_early_stop(const RunRecord& record, const BotRun& run) {
  constexpr std::string_view k_own_words = "stopped early because ";
  const std::string& reason = record.end.reason;
  if (reason.empty() || record.end.verdict == Verdict::passed || run.is_cancelled_or_superseded()) {
    return "";
  }
  return reason.starts_with(k_own_words)
             ? " It stopped early because " + prose_or_code(reason.substr(k_own_words.size())) + "."
             : " It did not finish: " + prose_or_code(reason) + ".";
}

std::string describe_review(const Review& review, const RunRecord* record) {
  return titled_list("This pull request removes or weakens", loss_items(review.losses), k_part_bytes) +
         titled_list("It moves", loss_items(review.moves), k_part_bytes / 2) +
         (review.newer_tests == 0 ? ""
                                  : fmt::format("The target has since gained {} that this branch lacks; "
                                                "merge or rebase to run those too.\n\n",
                                                counted(review.newer_tests, "test"))) +
         (review.edits_config ? "It edits `proctor.yml`, which says how tests are started and judged.\n\n"
                              : "") +
         titled_list("Waivers added", code_items(review.added_waivers), k_part_bytes) +
         titled_list("Waivers removed", code_items(review.removed_waivers), k_part_bytes) +
         titled_list("Unwaived tests", unwaived_items(review, record), k_part_bytes);
}

std::string describe_place(const BotRun& run) {
  return run.state != RunState::waiting || run.place == 0
             ? ""
             : fmt::format("It is number {} in the queue.\n\n", run.place);
}

std::string heading(const BotRun& run, const std::string& url, std::string_view state) {
  return fmt::format(
      "### Run {} {}\n\n{} by {} on {}{}{}\n\n", run.id, state, inline_code(run.command),
      inline_code(run.user), describe_tested(run.revision),
      run.continues ? fmt::format(" · goes on from the interrupted run {}", *run.continues) : "",
      url.empty() ? "" : " · [Report](" + url + ")");
}

}  // namespace

std::string describe_diagnostics(const Diagnostics& diagnostics) {
  const std::string text = replace_all("\n" + diagnostics.text(), "\nproctor: ", "\n").substr(1);
  return text.empty() ? "" : code_block(text, k_part_bytes);
}

std::string describe_tested(const Revision& revision) {
  return short_commit(revision.commit) +
         (revision.merge.empty() ? ""
                                 : fmt::format(", merged into {} at {}", inline_code(revision.branch),
                                               short_commit(revision.target)));
}

std::string describe_plan(const Preparation& prepared, const Revision& revision, const RunOptions& options,
                          bool approved) {
  const Plan& plan = prepared.planning->plan;
  const bool has_other_time =
      format_duration(plan.gpu_time()) != format_duration(prepared.forecast.to_run.gpu_time);
  const std::string remark = has_other_time ? "That counts each test once, as if nothing were reused.\n" : "";
  return (options.reuse_run ? "Only the passes of one earlier run count. " : "") +
         describe_forecast(prepared.forecast) + describe_partial(prepared.review, plan.partial_flags) +
         markdown_plan(plan, remark, k_results_bytes / 2) +
         (prepared.gate ? describe_standing(prepared.gate->standing, prepared.gate->requirements.content)
                        : "") +
         describe_changes(prepared, revision, approved);
}

std::string describe_changes(const Preparation& prepared, const Revision& revision, bool approved) {
  return describe_diagnostics(prepared.diagnostics) +
         describe_requirements(prepared.review, revision, approved, false) +
         describe_review(prepared.review, nullptr) + describe_lists(prepared);
}

Conclusion conclude_from(const RunRecord& record, const Preparation* prepared, const BotRun& run) {
  Conclusion conclusion{
      record.end.verdict, describe_result(record),
      fmt::format("{}. It took {}.{}{}\n\n", describe_result(record), format_duration(record.end.duration),
                  describe_early_stop(record, run),
                  prepared != nullptr ? describe_reuse(record, prepared->planning->plan) : ""),
      markdown_results(record, k_results_bytes)};
  if (prepared != nullptr) {
    const Review& review = prepared->review;
    conclusion.details = describe_requirements(review, run.revision, run.approved, true) +
                         conclusion.details + describe_diagnostics(review.warnings) +
                         describe_review(review, &record) + describe_lists(*prepared);
  }
  return conclusion;
}

Conclusion conclude_without_record(Verdict verdict, const std::string& reason) {
  return {verdict, reason, code_block(reason, k_part_bytes)};
}

Conclusion conclude_without_work() {
  return {Verdict::passed, "Nothing was left to run", "Nothing was left to run.\n\n"};
}

std::string open_run_comment(const BotRun& run, const std::string& url) {
  return heading(run, url, run.state == RunState::waiting ? "is waiting for its turn" : "is running") +
         describe_place(run) + run.plan;
}

CommitGate::Comment ended_run_comment(const BotRun& run, const std::string& url, const Conclusion& conclusion,
                                      const Gate* gate) {
  // A superseded run shows no failures. Those that it had stand, so the run that replaces it shows them.
  if (run.stop == StopKind::supersede) {
    return {run.comment_key, heading(run, url, "was superseded") + run.stop_reason + ".\n"};
  }
  const Verdict verdict = conclusion.verdict;
  std::string state = verdict == Verdict::cancelled    ? "was cancelled"
                      : verdict == Verdict::incomplete ? "is incomplete"
                                                       : std::string(to_string(verdict));
  if (!run.full && !run.retry) {
    state += " (Partly Tested)";
  } else if (verdict == Verdict::passed && gate != nullptr) {
    state += !gate->standing.empty() ? ", but a failure stands"
             : gate->needs_approval  ? ", but lacks a required stage"
                                     : "";
  }
  return {run.comment_key,
          heading(run, url, state) + (run.is_cancelled_or_superseded() ? run.stop_reason + ".\n\n" : "") +
              conclusion.lead,
          conclusion.details};
}

CommitGate::Comment with_new_labels(CommitGate::Comment comment, const Relabelled& run) {
  comment.after = replace_all(comment.after, markdown_results(run.before, k_results_bytes),
                              markdown_results(run.after, k_results_bytes));
  return comment;
}

}  // namespace proctor
