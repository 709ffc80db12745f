#include "report/markdown_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "plan/hardware.hpp"
#include "report/analysis_text.hpp"
#include "report/case_rows.hpp"
#include "report/failures.hpp"
#include "report/markdown_text.hpp"
#include "report/plan_text.hpp"
#include "report/summary.hpp"

namespace proctor {
namespace {

constexpr size_t k_excerpt_bytes = 2500;
constexpr size_t k_command_bytes = 2000;
constexpr size_t k_cases_bytes = 1500;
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
std::string excerpt_of(const Attempt& attempt) {
  const std::string tail = log_block(attempt.tail, k_excerpt_bytes);
  auto above = attempt.key_lines;
  std::erase_if(above, [&](const std::string& line) { return contains(tail, line); });
  return above.empty() ? tail
                       : log_block(join(above, "\n"), k_excerpt_bytes) +
                             (tail.empty() ? "" : folded("The end of the log", tail));
}

std::string failure_details(const RunRecord& run, const StageRecord& stage, const TestRecord& test) {
  std::string text = fmt::format(
      "#### {}\n\n- Result: {}\n", failure_heading(stage, test),
      prose_or_code(run.header.repeat > 0 && !stage.header.step ? repeat_tally(test) : test.result.reason));
  if (test.analysis) {
    text += test.analysis->label == FailureLabel::unknown ? "- Whether this change is the cause is unknown."
                                                          : "- Evidence:";
    for (const std::string& sentence : evidence_sentences(run, *test.analysis)) {
      text += " " + prose_or_code(sentence, 500);
    }
    text += "\n";
  }
  text += "\n";
  const auto cases = test.cases(run.header.repeat > 0);
  std::vector<std::string> failed_cases;
  for (const CaseResult& result : cases) {
    if (is_failure(result.outcome) && has_inner_cases(test, cases)) {
      failed_cases.push_back(inline_code(result.id) + ": " + inline_code(result.reason));
    }
  }
  text += titled_list("Failed cases", failed_cases, k_cases_bytes);
  if (const Attempt* attempt = test.representative_attempt()) {
    text += excerpt_of(*attempt);
  }
  return text + "Repeat it on this commit:\n\n" +
         code_block("proctor " + quote_words(repeat_arguments(run, stage, test)), k_command_bytes, "sh");
}

// Shows the log of the first test with each error, as far as there is room. The other failures are only
// listed.
std::string failure_blocks(const RunRecord& run, size_t max_bytes) {
  constexpr size_t k_max_detailed = 10;
  const auto failures = failures_by_urgency(run);
  const std::string labels = describe_labels(run);
  std::string text = failures.size() > 1 && !labels.empty() ? "Of the failures: " + labels + ".\n\n" : "";
  std::vector<std::string> others;
  std::set<size_t> groups_shown;
  for (size_t i = 0; i < failures.size(); ++i) {
    const StageRecord& stage = run.stages[failures[i].stage];
    const TestRecord& test = run.test(failures[i]);
    const bool repeats_error =
        test.analysis && test.analysis->group && !groups_shown.insert(*test.analysis->group).second;
    const bool wanted =
        i - others.size() < k_max_detailed && (!repeats_error || failures.size() <= k_max_detailed / 2);
    const std::string details = wanted ? failure_details(run, stage, test) : "";
    if (wanted && text.size() + details.size() <= max_bytes * 2 / 3) {
      text += details;
    } else {
      const Attempt* attempt = test.representative_attempt();
      others.push_back(
          failure_heading(stage, test) + ": " +
          prose_or_code(attempt != nullptr ? describe_failure(*attempt) : test.result.reason, 120));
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
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      const Outcome outcome = test.result.outcome;
      const bool repeated = run.header.repeat > 0 && test.attempts.size() > 1 && !is_failure(outcome);
      if (repeated || (needs_attention(outcome) && is_acceptable(outcome))) {
        items.push_back(fmt::format("{} in {}: {}", inline_code(test.id), inline_code(stage.header.name),
                                    repeated ? repeat_tally(test) : std::string(to_string(outcome))));
      }
    }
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
                                                   : describe(stage.tally())));
  }
  return folded(counted(rows.size(), "stage"),
                "| Stage | Verdict | Tests |\n|---|---|---|\n" + fitting(rows, max_bytes, "stage") + "\n");
}

}  // namespace

std::string describe_result(const RunRecord& run) {
  Tally tests;
  std::vector<std::string> failed_steps;
  size_t passed_steps = 0;
  for (const StageRecord& stage : run.stages) {
    if (!stage.header.step) {
      std::ranges::for_each(stage.tests, [&](const TestRecord& test) { ++tests[test.result.outcome]; });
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
  return join(parts, ". ");
}

std::string markdown_plan(const Plan& plan, size_t max_bytes) {
  std::vector<std::string> rows;
  for (const PlannedStage& stage : plan.stages) {
    const StageDefinition& definition = *stage.definition;
    rows.push_back(fmt::format(
        "| {} | {} | {} | {} |\n", code_cell(stage.name),
        code_cell(describe_hardware(definition.gpu, definition.gpus, definition.nodes)),
        definition.is_step() ? "a step" : std::to_string(stage.tests.size()),
        code_cell(stage.reason + (definition.disabled ? "; disabled: " + *definition.disabled : ""))));
  }
  std::string text = format_totals(plan) + "\n";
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
  const std::string rest = titled_list("Stages without a result", unfinished_stages(run), eighth) +
                           titled_list("Worth a look", notable_tests(run), eighth) + stage_table(run, eighth);
  return failure_blocks(run, max_bytes - rest.size()) + rest;
}

std::string markdown_summary(const RunRecord& run) {
  std::string text =
      fmt::format("### Run {} {}{}\n\n{}.", run.header.id, to_string(run.end.verdict),
                  run.end.verdict == Verdict::running ? "" : " in " + format_duration(run.end.duration),
                  "Tests: " + describe(run.tally()));
  if (const std::string cases = describe_case_counts(run); !cases.empty()) {
    text += " " + cases + ".";
  }
  for (const std::string& caveat : run_caveats(run)) {
    text += " " + prose_or_code(caveat);
  }
  return text + "\n\n" + markdown_results(run, k_job_summary_bytes);
}

}  // namespace proctor
