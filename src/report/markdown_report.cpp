#include "report/markdown_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "plan/hardware.hpp"
#include "report/failures.hpp"
#include "report/markdown_text.hpp"
#include "report/plan_text.hpp"

namespace proctor {
namespace {

constexpr size_t k_excerpt_bytes = 2500;
constexpr size_t k_command_bytes = 2000;
constexpr size_t k_cases_bytes = 1500;
// GitHub shows no job summary over 1 MiB, and other steps may add to it.
constexpr size_t k_job_summary_bytes = 500'000;

// In a table, a bar ends the cell even inside code.
std::string code_cell(std::string_view text) {
  return inline_code(replace_all(text, "|", "¦"));
}

std::string failure_heading(const RunRecord& run, const StageRecord& stage, const TestRecord& test) {
  const char* what = test.result.outcome == Outcome::timeout ? "timed out" : "failed";
  const std::string reason = inline_code(run.header.repeat > 0 ? repeat_tally(test) : test.result.reason);
  return stage.header.step ? fmt::format("The step {} {}: {}", inline_code(stage.header.name), what, reason)
                           : fmt::format("{} {} in {}: {}", inline_code(test.id), what,
                                         inline_code(stage.header.name), reason);
}

std::string failure_details(const RunRecord& run, const StageRecord& stage, const TestRecord& test) {
  std::string text = "#### " + failure_heading(run, stage, test) + "\n\n";
  const auto cases = test.cases(run.header.repeat > 0);
  std::vector<std::string> failed_cases;
  for (const CaseResult& result : cases) {
    if (is_failure(result.outcome) && has_inner_cases(test, cases)) {
      failed_cases.push_back(inline_code(result.id) + ": " + inline_code(result.reason));
    }
  }
  text += titled_list("Failed cases", failed_cases, k_cases_bytes);
  if (const Attempt* attempt = test.telling_attempt()) {
    text += log_block(attempt->tail, k_excerpt_bytes);
  }
  return text + "Repeat it on this commit:\n\n" +
         code_block("proctor " + quote_words(repeat_arguments(run, stage, test)), k_command_bytes, "sh");
}

// The first failures get their logs. The others are at least named.
std::string failure_blocks(const RunRecord& run, size_t most) {
  std::string text;
  std::vector<std::string> others;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      if (!is_failure(test.result.outcome)) {
        continue;
      }
      const std::string details = others.empty() ? failure_details(run, stage, test) : "";
      if (others.empty() && text.size() + details.size() <= most * 2 / 3) {
        text += details;
      } else {
        others.push_back(failure_heading(run, stage, test));
      }
    }
  }
  return text + titled_list("Further failures", others, most - text.size());
}

std::vector<std::string> unfinished_stages(const RunRecord& run) {
  std::vector<std::string> items;
  for (const StageRecord& stage : run.stages) {
    if (stage.verdict != Verdict::passed && stage.verdict != Verdict::failed) {
      items.push_back(inline_code(stage.header.name) +
                      (stage.reason.empty() ? "" : ": " + inline_code(stage.reason)));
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
      if (repeated || (outcome >= Outcome::flaky && outcome <= Outcome::unstable)) {
        items.push_back(fmt::format("{} in {}: {}", inline_code(test.id), inline_code(stage.header.name),
                                    repeated ? repeat_tally(test) : std::string(to_string(outcome))));
      }
    }
  }
  return items;
}

std::string stage_table(const RunRecord& run, size_t most) {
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
                "| Stage | Verdict | Tests |\n|---|---|---|\n" + fitting(rows, most, "stage") + "\n");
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

std::string markdown_plan(const Plan& plan, size_t most_bytes) {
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
      "| Stage | Hardware | Tests | Why |\n|---|---|---|---|\n" + fitting(rows, most_bytes, "stage") + "\n";
  constexpr size_t k_most_unfolded = 12;
  return rows.empty() ? text : text + (rows.size() > k_most_unfolded ? folded("The stages", table) : table);
}

std::string markdown_results(const RunRecord& run, size_t most_bytes) {
  const size_t eighth = most_bytes / 8;
  const std::string rest = titled_list("Stages without a result", unfinished_stages(run), eighth) +
                           titled_list("Worth a look", notable_tests(run), eighth) + stage_table(run, eighth);
  return failure_blocks(run, most_bytes - rest.size()) + rest;
}

std::string markdown_summary(const RunRecord& run) {
  const bool ended = run.end.verdict != Verdict::running;
  return fmt::format("### Run {} {}{}\n\n{}.{}{}\n\n", run.header.id, to_string(run.end.verdict),
                     ended ? " in " + format_duration(run.end.duration) : "", describe_result(run),
                     run.end.reason.empty() ? "" : " Reason: " + inline_code(run.end.reason) + ".",
                     run.full()
                         ? ""
                         : " This is a partial run (" + inline_codes(run.header.partial_flags, 9) + ").") +
         markdown_results(run, k_job_summary_bytes);
}

}  // namespace proctor
