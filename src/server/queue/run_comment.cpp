#include "server/queue/run_comment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "report/markdown_report.hpp"
#include "report/markdown_text.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

// These limits keep a comment under 65,000 bytes, even with every part at its longest.
constexpr size_t k_part_bytes = 3000;
constexpr size_t k_results_bytes = 36'000;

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
                                   ? "passed earlier on this commit"
                                   : replace_all(to_string(found->second), "_", " ");
    items.push_back(inline_code(test) + " in " + inline_code(stage) +
                    (record != nullptr ? ": " + result : ""));
  }
  return items;
}

std::string describe_partial(const Review& review, const std::vector<std::string>& flags) {
  constexpr size_t k_most_named = 8;
  if (flags.empty()) {
    return "";
  }
  std::vector<std::string> gaps;
  if (!review.missing.empty()) {
    gaps.push_back(inline_codes(review.missing, k_most_named) + " missing");
  }
  if (!review.cut.empty()) {
    gaps.push_back("only some tests of " + inline_codes(review.cut, k_most_named));
  }
  return fmt::format("Partial: {}. The commit status is left alone; only a full run sets it.\n\n",
                     gaps.empty()
                         ? "nothing is missing, but it was started with " + inline_codes(flags, k_most_named)
                         : join(gaps, "; "));
}

std::string describe_requirements(const Review& review, const Revision& revision, bool approved) {
  if (!review.needs_approval()) {
    return "";
  }
  const std::string branch = inline_code(revision.branch);
  return (review.target_unreadable
              ? fmt::format("**The files on {} have errors, so its required stages are not known.**\n\n",
                            branch)
              : titled_list("Required by " + branch + ", but not in this branch's full run",
                            loss_items(review.lacking), k_part_bytes)) +
         (approved ? "Someone on the skip list started this run, and so approves of that.\n\n"
                   : "So a full run sets success only when someone on the skip list starts it.\n\n");
}

std::string describe_review(const Review& review, const RunRecord* record) {
  return titled_list("This pull request removes or disables", loss_items(review.losses), k_part_bytes) +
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
      inline_code(run.user), short_commit(run.revision.commit),
      run.continues ? fmt::format(" · goes on from the interrupted run {}", *run.continues) : "",
      url.empty() ? "" : " · [Report](" + url + ")");
}

}  // namespace

std::string describe_diagnostics(const Diagnostics& diagnostics) {
  const std::string text = replace_all("\n" + diagnostics.text(), "\nproctor: ", "\n").substr(1);
  return text.empty() ? "" : code_block(text, k_part_bytes);
}

std::string describe_plan(const Preparation& prepared, const Revision& revision, bool approved) {
  const Plan& plan = prepared.planning->plan;
  return describe_partial(prepared.review, plan.partial_flags) + markdown_plan(plan, k_results_bytes / 2) +
         describe_diagnostics(prepared.diagnostics) +
         describe_requirements(prepared.review, revision, approved) +
         describe_review(prepared.review, nullptr);
}

Conclusion conclude_from(const RunRecord& record, const Review& review, const BotRun& run) {
  const bool is_cut_short = !record.end.reason.empty() && record.end.verdict != Verdict::passed &&
                            !run.is_cancelled_or_superseded();
  return {record.end.verdict, describe_result(record),
          fmt::format("{}. It took {}.{}\n\n", describe_result(record), format_duration(record.end.duration),
                      is_cut_short ? " It stopped early: " + prose_or_code(record.end.reason) + "." : "") +
              describe_partial(review, record.header.partial_flags) +
              describe_requirements(review, run.revision, run.approved) +
              markdown_results(record, k_results_bytes) + describe_diagnostics(review.warnings) +
              describe_review(review, &record),
          review.needs_approval() && !run.approved};
}

Conclusion conclude_without_record(Verdict verdict, const std::string& reason) {
  return {verdict, reason, code_block(reason, k_part_bytes)};
}

std::string open_run_comment(const BotRun& run, const std::string& url) {
  return heading(run, url, run.state == RunState::waiting ? "is waiting for its turn" : "is running") +
         describe_place(run) + run.plan;
}

std::string ended_run_comment(const BotRun& run, const std::string& url, const Conclusion& conclusion) {
  // A superseded run reports no failures. The run that replaces it finds them again if they are real.
  if (run.stop == StopKind::supersede) {
    return heading(run, url, "was superseded") + run.stop_reason + ".\n";
  }
  const Verdict verdict = conclusion.verdict;
  std::string state = verdict == Verdict::cancelled    ? "was cancelled"
                      : verdict == Verdict::incomplete ? "is incomplete"
                                                       : std::string(to_string(verdict));
  state += !run.full                                          ? " (Partly Tested)"
           : verdict == Verdict::passed && conclusion.lacking ? ", but lacks a required stage"
                                                              : "";
  return heading(run, url, state) + (run.is_cancelled_or_superseded() ? run.stop_reason + ".\n\n" : "") +
         conclusion.details;
}

}  // namespace proctor
