#include "report/analysis_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

constexpr size_t k_longest_quoted_error = 160;

std::string target_name(const RunRecord& run) {
  const bool is_commit =
      run.target.size() >= 40 && run.target.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_commit ? "the target branch" : run.target;
}

std::string quoted_error(const Comparison& other) {
  return fmt::format("\"{}\"", abridged(other.error, k_longest_quoted_error));
}

std::string target_sentence(const RunRecord& run, const FailureAnalysis& analysis) {
  if (!analysis.target) {
    return run.target.empty()
               ? "There is no target branch to compare with."
               : fmt::format("No stored run has a result for it on a clean commit of {}.", target_name(run));
  }
  const TargetEvidence& target = *analysis.target;
  const Comparison& nearest = target.nearest;
  const std::string where = fmt::format(
      "on {} in run {} (commit {}{})", target_name(run), nearest.run, short_commit(nearest.commit),
      target.commits_behind == 0 ? ""
                                 : fmt::format(", {} earlier", counted(target.commits_behind, "commit")));
  const std::string streak =
      target.streak < 2 ? ""
                        : fmt::format(", as in the {} before that",
                                      target.streak == 2 ? "run" : counted(target.streak - 1, "run"));
  switch (nearest.result) {
    case Similarity::passed:
      return fmt::format("It passed {}{}.", where, streak);
    case Similarity::waived:
      return fmt::format("It was waived {}{}.", where, streak);
    case Similarity::unclear:
      return fmt::format(
          "It also failed {}, but only the ending matches ({}): the output does not show that the error is "
          "the same.",
          where, quoted_error(nearest));
    case Similarity::same_error:
      // The comparison ignores some numbers. If the two texts differ in those, the reader may want to see
      // both.
      return fmt::format("It failed with the same error {}{}{}.", where, streak,
                         nearest.error == analysis.error ? "" : ": " + quoted_error(nearest));
    case Similarity::other_cases:
      return fmt::format("It also failed {}, but cases fail here that did not fail there: {}.", where,
                         nearest.new_cases);
    case Similarity::other_error:
      break;
  }
  return fmt::format("It also failed {}, but {}.", where,
                     nearest.error == analysis.error ? "with other key lines"
                                                     : "with another error: " + quoted_error(nearest));
}

std::vector<std::string> target_sentences(const RunRecord& run, const FailureAnalysis& analysis) {
  std::vector<std::string> sentences{target_sentence(run, analysis)};
  if (!analysis.target) {
    return sentences;
  }
  const TargetEvidence& target = *analysis.target;
  if (target.waived) {
    sentences.insert(sentences.begin(), "The target branch waives it, and this change does not.");
  }
  if (target.commits_unrun > 0) {
    const bool too_many =
        target.commits_unrun > k_most_unrun_commits && analysis.label == FailureLabel::unknown;
    sentences.push_back(fmt::format("Between that commit and this change, it has no result on {}{}.",
                                    counted(target.commits_unrun, "commit"),
                                    too_many ? ": too many to judge by" : ""));
  }
  if (target.awaited) {
    sentences.push_back(fmt::format("Run {} is still testing such a commit.", *target.awaited));
  }
  if (target.passed_since) {
    sentences.push_back(fmt::format(
        "It has since passed there, in run {}, on a commit that this change lacks.", *target.passed_since));
  }
  return sentences;
}

std::string flaky_sentence(const FlakyEvidence& flaky) {
  const Flakiness& history = flaky.history;
  return fmt::format("It has both passed and failed on {} (passed in {}; failed in {}), and {}{}.",
                     history.commits == 1 ? "one commit" : "each of " + counted(history.commits, "commit"),
                     name_runs(history.passed_in), name_runs(history.failed_in), describe_rate(history),
                     flaky.same_error ? "" : ", but not demonstrably with this error");
}

std::string_view previous_result_text(Similarity result) {
  switch (result) {
    case Similarity::passed:
      return "It passed in the previous run";
    case Similarity::same_error:
      return "The error is the same as in the previous run";
    case Similarity::other_error:
      return "The error differs from that of the previous run";
    case Similarity::other_cases:
      return "Cases fail that did not fail in the previous run";
    case Similarity::unclear:
      return "It ended the same way, though perhaps with another error, in the previous run";
    case Similarity::waived:
      break;
  }
  return "It was waived in the previous run";
}

}  // namespace

std::string_view label_text(FailureLabel label) {
  switch (label) {
    case FailureLabel::new_failure:
      return "new with this change";
    case FailureLabel::flaky:
      return "known flaky";
    case FailureLabel::also_on_target:
      return "also failing on the target branch";
    case FailureLabel::infrastructure:
      return "infrastructure";
    case FailureLabel::unknown:
      break;
  }
  return "unknown";
}

std::vector<std::string> evidence_sentences(const RunRecord& run, const FailureAnalysis& analysis) {
  std::vector<std::string> sentences;
  if (analysis.label == FailureLabel::infrastructure) {
    sentences.push_back(
        fmt::format("The infrastructure failed, so the test has no result: {}.", analysis.error));
  } else {
    sentences = target_sentences(run, analysis);
  }
  if (analysis.flaky) {
    std::vector<std::string> flaky_sentences{flaky_sentence(*analysis.flaky)};
    if (analysis.flaky->only_this_change) {
      flaky_sentences.emplace_back("It has flaked only with this change, which may be the cause.");
    }
    if (analysis.flaky->too_often) {
      flaky_sentences.push_back(fmt::format("With this change it failed {} of {}, too many for that rate.",
                                            analysis.flaky->failures_here,
                                            counted(analysis.flaky->attempts_here, "attempt")));
    }
    sentences.insert(analysis.label == FailureLabel::flaky ? sentences.begin() : sentences.end(),
                     flaky_sentences.begin(), flaky_sentences.end());
  }
  if (analysis.previous) {
    sentences.push_back(
        fmt::format("{} (run {}).", previous_result_text(analysis.previous->result), analysis.previous->run));
  }
  if (analysis.group) {
    const size_t others = run.error_groups[*analysis.group].tests.size() - 1;
    sentences.push_back(
        fmt::format("It shares its error with {} of this run.", counted(others, "other test")));
  }
  return sentences;
}

std::vector<std::string> key_lines(const TestRecord& test) {
  const Attempt* attempt = test.representative_attempt();
  return attempt == nullptr ? std::vector<std::string>{} : attempt->key_lines;
}

std::string describe_labels(const RunRecord& run) {
  std::map<FailureLabel, size_t, ByReadingOrder> counts;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      if (test.analysis) {
        ++counts[test.analysis->label];
      }
    }
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [label, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, label_text(label)));
  }
  return join(parts, ", ");
}

std::string describe_rate(const Flakiness& history) {
  // The rate of a flaky test must not be rounded to 0% or 100%.
  const double percent = std::clamp(history.rate() * 100, 0.1, 99.0);
  return fmt::format("failed {} of {} ({:.{}f}%)", history.failures, counted(history.attempts, "attempt"),
                     percent, percent < 1 ? 1 : 0);
}

std::string name_runs(const std::vector<RunId>& runs) {
  std::string text = runs.size() == 1 ? "run " : "runs ";
  for (size_t i = 0; i < runs.size(); ++i) {
    text += fmt::format("{}{}", i == 0 ? "" : i + 1 == runs.size() ? " and " : ", ", runs[i]);
  }
  return text;
}

std::string name_members(const RunRecord& run, const ErrorGroup& group, size_t max_count) {
  std::vector<std::string> names(group.tests.size());
  std::ranges::transform(group.tests, names.begin(), [&](TestRef test) { return run.test(test).id; });
  return join_some(names, max_count);
}

std::vector<TestRef> failures_by_urgency(const RunRecord& run) {
  std::vector<TestRef> failures;
  for (size_t stage = 0; stage < run.stages.size(); ++stage) {
    for (size_t index = 0; index < run.stages[stage].tests.size(); ++index) {
      if (const TestRecord& test = run.test({stage, index});
          test.analysis || is_failure(test.result.outcome)) {
        failures.push_back({stage, index});
      }
    }
  }
  std::ranges::stable_sort(failures, {}, [&](TestRef test) {
    const auto& analysis = run.test(test).analysis;
    const FailureLabel label = analysis ? analysis->label : FailureLabel::unknown;
    return reading_order(label);
  });
  return failures;
}

}  // namespace proctor
