#include "report/markdown_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "plan/hardware.hpp"
#include "record/gpu_notes.hpp"
#include "record/regression.hpp"
#include "report/analysis_text.hpp"
#include "report/case_rows.hpp"
#include "report/failure_groups.hpp"
#include "report/failures.hpp"
#include "report/gpu_usage.hpp"
#include "report/markdown_text.hpp"
#include "report/observation_text.hpp"
#include "report/plan_text.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

constexpr size_t k_excerpt_bytes = 2500;
constexpr size_t k_command_bytes = 2000;
constexpr size_t k_named_tests_bytes = 3000;
constexpr size_t k_max_detailed = 10;
// GitHub does not show a job summary that is over 1 MiB, and the job's other steps may add to it.
constexpr size_t k_job_summary_bytes = 500'000;

// In a table, a `|` ends the cell even inside a code span, so a similar character replaces it.
std::string code_cell(std::string_view text) {
  return inline_code(replace_all(text, "|", "¦"));
}

std::string failure_heading(const StageRecord& stage, const TestRecord& test) {
  const Outcome outcome = test.result.outcome;
  const char* what = outcome == Outcome::timeout ? "timed out"
                     : is_failure(outcome)       ? "failed"
                                                 : "has no result";
  const std::string label = test.analysis && test.analysis->label != FailureLabel::unknown
                                ? fmt::format(" ({})", label_text(test.analysis->label))
                                : "";
  return stage.header.step ? fmt::format("The step {} {}{}", inline_code(stage.header.name), what, label)
                           : fmt::format("{} {} in {}{}", inline_code(test.id), what,
                                         inline_code(stage.header.name), label);
}

// Returns the key lines that are not in the log's tail, and then the tail.
std::string excerpt_of(std::vector<std::string> above, std::string_view output) {
  const std::string tail = log_block(output, k_excerpt_bytes);
  std::erase_if(above, [&](const std::string& line) { return contains(tail, line); });
  return above.empty() ? tail
                       : log_block(join(above, "\n"), k_excerpt_bytes) +
                             (tail.empty() ? "" : folded("The end of the log", tail));
}

// Names the failures of a group after its first.
std::string same_error_list(const RunRecord& run, const FailureGroup& group) {
  std::vector<std::string> items;
  for (size_t i = 1; i < group.size(); ++i) {
    const std::string label = differing_label(run, group, group[i]);
    const std::string error = differing_error(group, group[i]);
    items.push_back(fmt::format(
        "{} in {}{}{}", inline_code(group[i].id), inline_code(run.stages[group[i].test.stage].header.name),
        error.empty() ? "" : ": " + inline_code(error), label.empty() ? "" : " (" + label + ")"));
  }
  return titled_list("The same error in " + counted(items.size(), "more test"), items, k_named_tests_bytes);
}

// Shows the first case of each group, with its own output.
std::string case_details(const RunRecord& run, const std::vector<const FailureGroup*>& groups,
                         size_t max_bytes) {
  std::vector<std::string> pieces;
  for (const FailureGroup* group : groups) {
    const Failure& first = group->front();
    pieces.push_back(
        fmt::format("Case {}: {}\n\n{}{}", inline_code(first.id), inline_code(first.error),
                    pieces.size() < k_max_detailed ? excerpt_of(first.key_lines, first.output) : "",
                    same_error_list(run, *group)));
  }
  const std::string text = fitting(pieces, max_bytes, "error");
  return text.ends_with("\n\n") ? text : text + "\n";
}

// `groups` are those whose first failure is in one test.
std::string failure_details(const RunRecord& run, const std::vector<const FailureGroup*>& groups,
                            size_t max_case_bytes) {
  const Failure& first = groups.front()->front();
  const StageRecord& stage = run.stages[first.test.stage];
  const TestRecord& test = run.test(first.test);
  std::string text = fmt::format(
      "#### {}\n\n- Result: {}\n", failure_heading(stage, test),
      prose_or_code(run.is_repeated(test) && !stage.header.step ? repeat_tally(test) : test.result.reason));
  if (test.analysis) {
    text += test.analysis->label == FailureLabel::unknown ? "- Whether this change is the cause is unknown."
                                                          : "- Evidence:";
    for (const std::string& sentence : evidence_sentences(run, *test.analysis)) {
      text += " " + prose_or_code(sentence, 500);
    }
    text += "\n";
  }
  text += "\n";
  text += first.is_inner ? case_details(run, groups, max_case_bytes) : "";
  if (const Attempt* attempt = test.representative_attempt(); attempt != nullptr && needs_log_tail(groups)) {
    text += excerpt_of(attempt->key_lines, attempt->tail);
  }
  const auto& tested = run.header.tested;
  const std::string merge = tested && !tested->base.empty()
                                ? ", after " + inline_code("git merge " + short_commit(tested->base))
                                : "";
  return text + "Repeat it on this commit" + merge + ":\n\n" +
         code_block("proctor " + shown_command(repeat_arguments(run, stage, test)), k_command_bytes, "sh") +
         (first.is_inner ? "" : same_error_list(run, *groups.front()));
}

// Shows the log of the first test with each error, as far as there is room. The other errors are only listed.
std::string failure_blocks(const RunRecord& run, size_t max_bytes) {
  const auto groups = failure_groups(run);
  const std::string labels = describe_labels(run);
  std::string text =
      failures_by_urgency(run).size() > 1 && !labels.empty() ? "Of the failures: " + labels + ".\n\n" : "";
  std::vector<std::string> others;
  size_t detailed = 0;
  for (const auto& of_test : groups_by_first_test(groups)) {
    const std::string details = detailed < k_max_detailed ? failure_details(run, of_test, max_bytes / 3) : "";
    if (!details.empty() && text.size() + details.size() <= max_bytes * 2 / 3) {
      text += details;
      ++detailed;
      continue;
    }
    for (const FailureGroup* group : of_test) {
      const Failure& first = group->front();
      others.push_back(failure_heading(run.stages[first.test.stage], run.test(first.test)) + ": " +
                       prose_or_code(first.error, 120) +
                       (group->size() > 1 ? ", as in " + counted(group->size() - 1, "more test") : ""));
    }
  }
  return text + titled_list("Further failures, which the same command repeats with their names", others,
                            max_bytes - text.size());
}

std::vector<std::string> unfinished_stages(const RunRecord& run) {
  std::vector<std::string> items;
  for (const StageRecord& stage : run.stages) {
    if (stage.verdict != Verdict::passed && stage.verdict != Verdict::failed) {
      items.push_back(inline_code(stage.header.name) +
                      (stage.reason.empty() ? "" : ": " + prose_or_code(stage.reason)));
    }
  }
  return items;
}

std::vector<std::string> notable_tests(const RunRecord& run) {
  std::vector<std::string> items;
  items.reserve(run.retired_gpus.size());
  for (const RetiredGpu& gpu : run.retired_gpus) {
    items.push_back(prose_or_code(describe(gpu)));
  }
  for (const std::string& notice : run.notices) {
    if (contains(notice, k_too_little_history)) {
      items.push_back(prose_or_code(notice, 500));
    }
  }
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      const Outcome outcome = test.result.outcome;
      const bool repeated = run.is_repeated(test) && test.attempts.size() > 1 && !is_failure(outcome);
      if (repeated || (needs_attention(outcome) && is_acceptable(outcome))) {
        items.push_back(fmt::format("{} in {}: {}", inline_code(test.id), inline_code(stage.header.name),
                                    repeated ? repeat_tally(test) : std::string(to_string(outcome))));
      }
      if (const std::string note = set_aside_note(test); !note.empty()) {
        items.push_back(fmt::format("{} in {}: {}", inline_code(test.id), inline_code(stage.header.name),
                                    prose_or_code(note)));
      }
      for (const CaseResult& one : notable_cases(run, test)) {
        items.push_back(fmt::format("{} in {}: {}", inline_code(one.id), inline_code(stage.header.name),
                                    replace_all(to_string(one.outcome), "_", " ")));
      }
    }
  }
  return items;
}

std::vector<std::string> miss_items(const RunRecord& run) {
  std::vector<std::string> items;
  for (const MissedFailure& miss : missed_failures(run)) {
    items.push_back(describe_miss(run, miss, [](const std::string& name) { return inline_code(name); }));
  }
  return items;
}

std::string stage_table(const RunRecord& run, size_t max_bytes) {
  std::vector<std::string> rows;
  for (const StageRecord& stage : run.stages) {
    const std::string verdict = replace_all(to_string(stage.verdict), "_", " ");
    const bool reused_step = stage.header.step && stage.tally().contains(Outcome::reused);
    rows.push_back(fmt::format("| {} | {} | {} |\n", code_cell(stage.header.name),
                               stage.verdict == Verdict::failed ? "**failed**" : verdict,
                               reused_step         ? "a step, reused"
                               : stage.header.step ? "a step"
                                                   : describe(totals(run, stage))));
  }
  return folded(counted(rows.size(), "stage"),
                "| Stage | Verdict | Tests |\n|---|---|---|\n" + fitting(rows, max_bytes, "stage") + "\n");
}

std::string gpu_section(const RunRecord& run, size_t max_bytes) {
  const auto usage = gpu_usage(run);
  if (!usage || !is_worth_showing(*usage)) {
    return "";
  }
  std::vector<std::string> peaks;
  peaks.reserve(usage->peaks.size());
  for (const PeakMemory& peak : usage->peaks) {
    peaks.push_back(fmt::format("{} for {} in {}", format_memory(peak.mib), inline_code(peak.name),
                                inline_code(run.stages[peak.test.stage].header.name)));
  }
  const std::string details =
      (usage->rules.empty()
           ? ""
           : describe_saving(*usage) + "\n\n" + code_block(rules_yaml(*usage), max_bytes / 2, "yaml")) +
      titled_list("Peak GPU memory", peaks, max_bytes / 2);
  return details.empty() ? describe_utilisation(*usage) + ".\n\n"
                         : folded(describe_utilisation(*usage), details);
}

}  // namespace

std::string describe_result(const RunRecord& run) {
  Tally tests;
  std::vector<std::string> failed_steps;
  size_t passed_steps = 0;
  for (const StageRecord& stage : run.stages) {
    if (!stage.header.step) {
      for (const auto& [outcome, count] : totals(run, stage)) {
        tests[outcome] += count;
      }
    } else if (stage.verdict == Verdict::failed) {
      failed_steps.push_back(stage.header.name);
    } else if (stage.verdict == Verdict::passed) {
      ++passed_steps;
    }
  }
  std::vector<std::string> parts;
  if (!failed_steps.empty()) {
    parts.push_back(fmt::format("The step{} {} failed", failed_steps.size() > 1 ? "s" : "",
                                abridged(join_some(failed_steps, 3), 300)));
  } else if (tests.empty()) {
    parts.push_back(counted(passed_steps, "step") + " passed");
  }
  if (!tests.empty()) {
    parts.push_back("Tests: " + describe(tests));
  }
  if (const size_t files = count_reused_parts(run); files > 0) {
    parts.push_back("Reused " + describe_reused_files(files));
  }
  if (const size_t misses = missed_failures(run).size(); misses > 0) {
    parts.push_back("Reuse missed " + counted(misses, "failure"));
  }
  return join(parts, ". ");
}

std::string markdown_plan(const Plan& plan, const std::string& remark, size_t max_bytes) {
  std::vector<std::string> rows;
  for (const PlannedStage& stage : plan.stages) {
    const StageDefinition& definition = *stage.definition;
    rows.push_back(fmt::format(
        "| {} | {} | {} | {} |\n", code_cell(stage.name),
        code_cell(describe_hardware(definition.gpu, definition.gpus, definition.nodes)),
        definition.is_step() ? "a step" : std::to_string(stage.tests.size()),
        code_cell(stage.reason + (definition.disabled ? "; disabled: " + *definition.disabled : ""))));
  }
  std::string text = format_totals(plan) + remark + "\n";
  for (const std::string& note : plan.notes) {
    text += inline_code(note) + "\n\n";
  }
  const std::string table =
      "| Stage | Hardware | Tests | Why |\n|---|---|---|---|\n" + fitting(rows, max_bytes, "stage") + "\n";
  constexpr size_t k_max_unfolded = 12;
  return rows.empty() ? text : text + (rows.size() > k_max_unfolded ? folded("The stages", table) : table);
}

std::string markdown_results(const RunRecord& run, size_t max_bytes) {
  const size_t eighth = max_bytes / 8;
  const std::string rest = titled_list("Failures that reuse missed", miss_items(run), eighth / 2) +
                           titled_list("Stages without a result", unfinished_stages(run), eighth) +
                           titled_list("Worth a look", notable_tests(run), eighth) +
                           gpu_section(run, eighth / 2) + stage_table(run, eighth);
  return failure_blocks(run, max_bytes - rest.size()) + rest;
}

std::string markdown_summary(const RunRecord& run) {
  std::string text =
      fmt::format("### {} {}{}\n\n{}.", run_name(run.header), to_string(run.end.verdict),
                  run.end.verdict == Verdict::running ? "" : " in " + format_duration(run.end.duration),
                  "Tests: " + describe(totals(run)));
  for (const std::string& caveat : run_caveats(run)) {
    text += " " + prose_or_code(caveat);
  }
  return text + "\n\n" + markdown_results(run, k_job_summary_bytes);
}

}  // namespace proctor
