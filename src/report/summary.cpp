#include "report/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/encoding.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "record/gpu_notes.hpp"
#include "record/rules.hpp"
#include "report/analysis_text.hpp"
#include "report/case_rows.hpp"
#include "report/failure_groups.hpp"
#include "report/failures.hpp"
#include "report/gpu_usage.hpp"
#include "report/observation_text.hpp"

namespace proctor {
namespace {

constexpr size_t k_max_cases = 20;
constexpr size_t k_max_named_tests = 40;
constexpr size_t k_case_output_lines = 20;
constexpr size_t k_max_errors = 10;

using Rows = std::vector<std::vector<std::string>>;

std::string labelled(std::string_view label, std::string_view text) {
  return fmt::format("  {:<8}{}\n", label, printable_line(text));
}

// Shows the key lines that are not among the last lines of the output, and then those lines.
std::string output_block(const std::vector<std::string>& key_lines, std::string_view output, size_t max_lines,
                         const Terminal& terminal) {
  const auto all = lines(output);
  std::string tail;
  for (size_t i = all.size() - std::min(all.size(), max_lines); i < all.size(); ++i) {
    tail += fmt::format("  {} {}\n", terminal.paint("|", Colour::dim), printable(all[i]));
  }
  std::string above;
  for (const std::string& line : key_lines) {
    if (!contains(tail, trim(line).substr(0, 100))) {
      above += fmt::format("  {} {}\n", terminal.paint("!", Colour::red), printable_line(line));
    }
  }
  return above + tail;
}

// Names the failures of a group after its first.
std::string same_error_lines(const RunRecord& run, const FailureGroup& group) {
  if (group.size() == 1) {
    return "";
  }
  Rows rows;
  for (size_t i = 1; i < std::min(group.size(), k_max_named_tests + 1); ++i) {
    const std::string label = differing_label(run, group, group[i]);
    const std::string error = differing_error(group, group[i]);
    rows.push_back({run.stages[group[i].test.stage].header.name,
                    printable_line(group[i].id + (error.empty() ? "" : "  (" + error + ")") +
                                   (label.empty() ? "" : "  (" + label + ")"))});
  }
  const size_t unnamed = group.size() - 1 - rows.size();
  return fmt::format("  The same error in {}:\n{}{}", counted(group.size() - 1, "more test"),
                     format_table(rows, "    "),
                     unnamed == 0 ? "" : fmt::format("    and {} more, which 'show -v' lists\n", unnamed));
}

// Shows the first case of each group, with its own output.
std::string case_lines(const RunRecord& run, const std::vector<const FailureGroup*>& groups,
                       const SummaryOptions& options) {
  const size_t shown = options.every_test ? groups.size() : std::min(groups.size(), k_max_cases);
  std::string text;
  for (size_t i = 0; i < shown; ++i) {
    const Failure& first = groups[i]->front();
    text += fmt::format("  {}{}\n", options.terminal.paint(first.outcome, 8),
                        printable_line(first.id + "  (" + first.error + ")"));
    if (options.every_test || i < k_max_errors) {
      text += output_block(first.key_lines, first.output, k_case_output_lines, options.terminal);
    }
    text += same_error_lines(run, *groups[i]);
  }
  return groups.size() > shown ? text + fmt::format("  and {}, which 'show -v' lists\n",
                                                    counted(groups.size() - shown, "more error"))
                               : text;
}

std::string error_lines(const TestRecord& test) {
  const auto groups = failures_by_error(test);
  std::string text;
  for (size_t i = 0; i < std::min(groups.size(), k_max_errors); ++i) {
    text += labelled(fmt::format("{} x", groups[i].size()), describe_failure(*groups[i].front()));
    text += groups.size() > 1 ? labelled("", groups[i].front()->log) : "";
  }
  return groups.size() > k_max_errors
             ? text + fmt::format("  and {} more errors\n", groups.size() - k_max_errors)
             : text;
}

std::string analysis_lines(const RunRecord& run, const FailureAnalysis& analysis, const Terminal& terminal) {
  const Colour colour = analysis.label == FailureLabel::new_failure ? Colour::red : Colour::yellow;
  std::string text = fmt::format("  {:<8}{}\n", "label:", terminal.paint(label_text(analysis.label), colour));
  for (const std::string& sentence : evidence_sentences(run, analysis)) {
    text += labelled("", sentence);
  }
  return text;
}

// The tests themselves are listed among the remarks.
std::string fault_lines(const RunRecord& run, const FailureGroup& group, const Terminal& terminal) {
  const auto& attempts = run.test(group.front().test).attempts;
  const bool has_log = !attempts.empty() && !attempts.back().log.empty();
  if (group.size() == 1 && !has_log) {
    return "";
  }
  std::string text = fmt::format("The infrastructure left {} without a result: {}\n",
                                 counted(group.size(), "test"), printable_line(group.front().error));
  if (has_log) {
    const Attempt& last = attempts.back();
    text += output_block({}, last.tail, last.tail.size(), terminal);
    text += last.place.empty() ? "" : labelled("ran in:", last.place);
    text += labelled("log:", last.log);
  }
  return text + "\n";
}

// The last failure of each of the first few parts that failed, or else the test's representative attempt.
std::vector<const Attempt*> attempts_to_show(const TestRecord& test) {
  std::vector<const Attempt*> shown;
  for (size_t part = 1; part <= test.parts.size() && shown.size() < k_max_errors; ++part) {
    const auto last = std::find_if(test.attempts.rbegin(), test.attempts.rend(), [&](const Attempt& attempt) {
      return attempt.part == part && is_failure(attempt.outcome);
    });
    if (last != test.attempts.rend()) {
      shown.push_back(&*last);
    }
  }
  if (shown.empty() && !test.attempts.empty()) {
    shown.push_back(test.representative_attempt());
  }
  return shown;
}

bool cases_show_output(const Attempt& attempt) {
  const auto has_failed = [](const CaseResult& one) { return is_failure(one.outcome); };
  return std::ranges::any_of(attempt.cases, has_failed) &&
         std::ranges::none_of(attempt.cases,
                              [&](const CaseResult& one) { return has_failed(one) && one.output.empty(); });
}

// `groups` are those whose first failure is in one test.
std::string failure_block(const RunRecord& run, const std::vector<const FailureGroup*>& groups,
                          const SummaryOptions& options) {
  const Failure& first = groups.front()->front();
  const StageRecord& stage = run.stages[first.test.stage];
  const TestRecord& test = run.test(first.test);
  const Terminal& terminal = options.terminal;
  const bool repeated = run.is_repeated(test) && test.attempts.size() > 1;
  const size_t attempts = test.whole_attempts().size();
  const std::string attempt_count = !repeated && attempts > 1 ? ", " + counted(attempts, "attempt") : "";
  std::string text =
      fmt::format("{}  {}  {}  ({}{})\n", terminal.paint(test.result.outcome), stage.header.name,
                  terminal.paint(printable_line(test.id), Colour::bold),
                  repeated ? repeat_tally(test) : printable_line(test.result.reason), attempt_count);
  text += repeated ? error_lines(test) : "";
  text += first.is_inner ? case_lines(run, groups, options) : "";
  for (const Attempt* attempt : attempts_to_show(test)) {
    if (needs_log_tail(groups) && !(first.is_inner && cases_show_output(*attempt))) {
      text += output_block(attempt->key_lines, attempt->tail, attempt->tail.size(), terminal);
    }
    text += attempt->place.empty() ? "" : labelled("ran in:", attempt->place);
    text += labelled("log:", attempt->log);
  }
  text += test.analysis ? analysis_lines(run, *test.analysis, terminal) : "";
  auto command = options.program;
  std::ranges::move(repeat_arguments(run, stage, test), std::back_inserter(command));
  return text + labelled("repeat:", shown_command(command)) +
         (first.is_inner ? "" : same_error_lines(run, *groups.front())) + "\n";
}

// Gives every failure a group of its own, in the order of the plan.
std::vector<FailureGroup> ungrouped(const std::vector<FailureGroup>& groups) {
  std::vector<FailureGroup> single;
  for (const FailureGroup& group : groups) {
    std::ranges::transform(group, std::back_inserter(single),
                           [](const Failure& one) { return FailureGroup{one}; });
  }
  std::ranges::stable_sort(single, {}, [](const FailureGroup& group) {
    return std::pair(group.front().test.stage, group.front().test.test);
  });
  return single;
}

std::string failure_lines(const RunRecord& run, const SummaryOptions& options) {
  const auto groups = options.every_test ? ungrouped(failure_groups(run)) : failure_groups(run);
  std::string text;
  for (const auto& of_test : groups_by_first_test(groups)) {
    text += is_failure(of_test.front()->front().outcome)
                ? failure_block(run, of_test, options)
                : fault_lines(run, *of_test.front(), options.terminal);
  }
  return text;
}

std::string remark_on(const TestRecord& test, bool repeated) {
  const TestResult& result = test.result;
  if (repeated && test.attempts.size() > 1) {
    return repeat_tally(test);
  }
  // A test that a plugin has rerun is flaky without a failed attempt.
  if (result.outcome == Outcome::flaky && is_failure(test.representative_attempt()->outcome)) {
    return fmt::format("passed on attempt {}, after {}", test.whole_attempts().size(),
                       describe_failure(*test.representative_attempt()));
  }
  if (result.outcome == Outcome::xpassed && result.waiver) {
    return fmt::format("expected to fail; its waiver at {} may go", to_string(result.waiver->where));
  }
  return test.analysis ? fmt::format("{}: {}", label_text(test.analysis->label), result.reason)
                       : result.reason;
}

// Adds rows for what did not fail the run but deserves attention, such as a flaky test or a leaked process.
void add_remarks(const RunRecord& run, const StageRecord& stage, const TestRecord& test,
                 const SummaryOptions& options, Rows& rows) {
  const Outcome outcome = test.result.outcome;
  const bool repeated = run.is_repeated(test);
  const auto add = [&](std::string label, const std::string& remark) {
    rows.push_back({std::move(label), stage.header.name,
                    printable_line(test.id + (remark.empty() ? "" : "  (" + remark + ")"))});
  };
  const bool notable =
      (needs_attention(outcome) || repeated) && !test.attempts.empty() && !is_failure(outcome);
  if (!test.running.empty()) {
    add("running", "");
  } else if (notable || options.every_test) {
    add(options.terminal.paint(outcome), remark_on(test, repeated));
  }
  const auto cases = notable_cases(run, test);
  const size_t shown = options.every_test ? cases.size() : std::min(cases.size(), k_max_cases);
  for (const CaseResult& one : std::span(cases).first(shown)) {
    rows.push_back({options.terminal.paint(one.outcome), stage.header.name,
                    printable_line(one.id + (one.reason.empty() ? "" : "  (" + one.reason + ")"))});
  }
  if (shown < cases.size()) {
    rows.push_back(
        {"", stage.header.name, fmt::format("and {} more, which 'show -v' lists", cases.size() - shown)});
  }
  std::vector<std::string> leaks;
  for (const Attempt& attempt : test.attempts) {
    leaks.insert(leaks.end(), attempt.leaks.begin(), attempt.leaks.end());
  }
  if (const std::string note = set_aside_note(test); !note.empty()) {
    add(options.terminal.paint("set aside", Colour::yellow), note);
  }
  if (!leaks.empty()) {
    add(options.terminal.paint("leak", Colour::yellow), "left running, now ended: " + join_some(leaks, 4));
  }
}

std::string gpu_lines(const RunRecord& run, const SummaryOptions& options) {
  constexpr size_t k_max_peaks = 3;
  const auto usage = gpu_usage(run);
  if (!usage || !is_worth_showing(*usage)) {
    return "";
  }
  std::string text = describe_utilisation(*usage) + "\n";
  const size_t shown = options.every_test ? usage->peaks.size() : std::min(usage->peaks.size(), k_max_peaks);
  Rows rows;
  for (const PeakMemory& peak : std::span(usage->peaks).first(shown)) {
    rows.push_back(
        {format_memory(peak.mib), run.stages[peak.test.stage].header.name, printable_line(peak.name)});
  }
  text += rows.empty() ? "" : "Peak GPU memory\n" + format_table(rows, "  ");
  if (shown < usage->peaks.size()) {
    text += fmt::format("  and {} more, which 'show -v' lists\n", usage->peaks.size() - shown);
  }
  if (!usage->rules.empty()) {
    text += describe_saving(*usage) + "\n" + printable(rules_yaml(*usage));
  }
  return text + "\n";
}

std::string verdict_lines(const RunRecord& run, const Terminal& terminal) {
  std::string text =
      fmt::format("{} {}{}: {}\n", run_name(run.header), terminal.paint(run.end.verdict),
                  run.end.verdict == Verdict::running ? "" : " in " + format_duration(run.end.duration),
                  describe(totals(run)));
  if (const std::string labels = describe_labels(run); !labels.empty()) {
    text += "Analysis: " + labels + "\n";
  }
  if (const size_t files = count_reused_parts(run); files > 0) {
    text += "Reused: " + describe_reused_files(files) + "\n";
  }
  for (const MissedFailure& miss : missed_failures(run)) {
    text += terminal.paint("Reuse missed a failure:", Colour::yellow) + " " +
            printable_line(describe_miss(run, miss)) + "\n";
  }
  for (const std::string& caveat : run_caveats(run)) {
    text += printable_line(caveat) + "\n";
  }
  return text;
}

}  // namespace

std::string run_name(const RunHeader& header) {
  const auto& jobs = header.job.joined;
  return jobs.empty() ? fmt::format("Run {}", header.id) : "Run of " + counted(jobs.size(), "job");
}

std::vector<std::string> run_caveats(const RunRecord& run) {
  const RunHeader& header = run.header;
  std::vector<std::string> caveats;
  if (!run.end.reason.empty()) {
    caveats.push_back("Reason: " + run.end.reason);
  }
  if (!run.full()) {
    caveats.push_back(fmt::format("This is a partial run ({}).", join(header.partial_flags, ", ")));
  }
  if (!header.job.joined.empty() && !header.job.matrix && !run.full()) {
    caveats.emplace_back(
        "The jobs name no matrix, so a lost shard is noticed, but a whole lost stage is not.");
  }
  if (header.executor.remote && run.end.abandoned) {
    caveats.push_back(
        fmt::format("Its {} jobs may still be going; 'proctor run --resume {}' takes them over.",
                    header.executor.title, header.id));
  }
  if (!header.not_here.empty()) {
    caveats.push_back(fmt::format("--here left out {}: {}.", counted(header.not_here.size(), "stage"),
                                  join_some(header.not_here, 4)));
  }
  if (!header.probe_error.empty()) {
    caveats.push_back("Not every GPU could be used: " + header.probe_error);
  }
  for (const RetiredGpu& gpu : run.retired_gpus) {
    caveats.push_back(describe(gpu) + ".");
  }
  if (header.gpus_declared) {
    caveats.emplace_back("Its GPUs were declared by --inventory, not probed.");
  }
  if (const auto lacking = std::ranges::count(run.stages, true, &StageRecord::lacks_hardware);
      lacking > 0 && !header.executor.remote) {
    caveats.push_back(fmt::format("This machine cannot serve {}; --here runs only those that it can.",
                                  counted(static_cast<size_t>(lacking), "stage")));
  }
  return caveats;
}

std::string format_summary(const RunRecord& run, const SummaryOptions& options) {
  std::string text = failure_lines(run, options);
  Rows remarks;
  Rows stages;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      add_remarks(run, stage, test, options, remarks);
    }
    const std::string tally =
        stage.verdict == Verdict::not_run && !stage.reason.empty() ? "" : describe(totals(run, stage));
    stages.push_back(
        {options.terminal.paint(stage.verdict), stage.header.name,
         tally + (tally.empty() || stage.reason.empty() ? "" : "; ") + printable_line(stage.reason)});
  }
  text += remarks.empty() ? "" : format_table(remarks) + "\n";
  return text + gpu_lines(run, options) + "Stages\n" + format_table(stages, "  ") + "\n" +
         verdict_lines(run, options.terminal);
}

}  // namespace proctor
