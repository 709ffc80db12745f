#include "server/watch/watch_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "executor/common/executor_type.hpp"
#include "report/markdown_text.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

constexpr size_t k_quoted_bytes = 2000;
constexpr size_t k_comment_bytes = 50'000;
constexpr size_t k_most_named_tests = 10;

std::string describe_test(const BranchFailure& failure) {
  return fmt::format("{} in {}{}", inline_code(failure.test), inline_code(failure.key.stage),
                     failure.gpu.empty() ? "" : " on " + inline_code(failure.gpu));
}

std::string run_link(RunId run, const ServerConfig& config) {
  const std::string url = config.run_url(run);
  return url.empty() ? std::to_string(run) : fmt::format("[{}]({})", run, url);
}

// Returns an empty text for a commit that no probe has run.
std::string evidence_row(const Breakage& breakage, const std::string& commit, const ServerConfig& config) {
  std::vector<ProbeOutcome> outcomes;
  std::vector<std::string> runs;
  for (const Breakage::Probe& probe : breakage.probes) {
    if (probe.commit == commit && probe.run != 0) {
      outcomes.insert(outcomes.end(), probe.outcomes.begin(), probe.outcomes.end());
      runs.push_back(run_link(probe.run, config));
    }
  }
  return runs.empty() ? ""
                      : fmt::format("| {}{} | {} | {} | {} |\n", short_commit(commit),
                                    commit == breakage.culprit->commit ? " (the culprit)" : "",
                                    std::ranges::count(outcomes, ProbeOutcome::passed),
                                    std::ranges::count(outcomes, ProbeOutcome::failed), join(runs, ", "));
}

std::string repeat_commands(const Breakage& breakage, const ServerConfig& config) {
  const BranchFailure& failure = breakage.failures.front();
  const std::string& culprit = breakage.culprit->commit;
  const auto parent = std::ranges::find(breakage.commits, culprit, &BisectCommit::id) - 1;
  std::vector<std::string> words{"proctor", "bisect", failure.test,   "--good",         parent->id,
                                 "--bad",   culprit,  "--stage-list", failure.key.stage};
  if (const ExecutorInfo executor = config.executor->info(); executor.remote) {
    words.insert(words.end(), {"--executor", executor.name});
  }
  return code_block(shown_command(words), k_quoted_bytes, "sh");
}

std::string describe_breakage(const Breakage& breakage, const ServerConfig& config) {
  const BranchFailure& first = breakage.failures.front();
  std::string rows;
  for (const BisectCommit& commit : breakage.commits) {
    rows += evidence_row(breakage, commit.id, config);
  }
  std::vector<std::string> others(breakage.failures.size() - 1);
  std::transform(breakage.failures.begin() + 1, breakage.failures.end(), others.begin(), describe_test);
  return fmt::format(
      "{} fails since {}, and passes on the commit before it. Run {} found the failure:\n\n{}"
      "| Commit, oldest first | Passed | Failed in this way | Runs |\n|---|---|---|---|\n{}\n"
      "To repeat this check:\n\n{}{}",
      describe_test(first), short_commit(breakage.culprit->commit), run_link(first.run, config),
      code_block(first.error.text, k_quoted_bytes), rows, repeat_commands(breakage, config),
      titled_list("Began to fail with the same error in that run, and not bisected", others, k_quoted_bytes));
}

}  // namespace

std::string culprit_comment(const BranchState& state, int pull, const ServerConfig& config) {
  std::vector<std::string> parts;
  for (const Breakage& breakage : state.breakages) {
    if (breakage.culprit && breakage.culprit->pull == pull) {
      parts.push_back(describe_breakage(breakage, config));
    }
  }
  return fmt::format("### This pull request broke {}\n\n{}", inline_code(state.branch),
                     fitting(parts, k_comment_bytes, "failure"));
}

std::string inherited_failures_comment(const std::string& branch, const std::string& head,
                                       const std::vector<InheritedFailure>& failures) {
  std::vector<std::string> items;
  for (const auto& [breakage, tests] : failures) {
    const CulpritCommit& culprit = *breakage->culprit;
    // Another commit of the range may have broken the tests that were not bisected.
    const std::string& bisected = breakage->failures.front().test;
    const bool is_proven =
        breakage->commits.size() <= 2 ||
        std::ranges::all_of(tests, [&](const std::string& test) { return test == bisected; });
    items.push_back(fmt::format(
        "- {}: {}broken by {}{}, {}.{}{}\n", inline_codes(tests, k_most_named_tests),
        is_proven ? "" : "probably ", short_commit(culprit.commit),
        culprit.pull == 0 ? "" : fmt::format(" of #{}", culprit.pull), inline_code(culprit.subject),
        is_proven ? ""
                  : fmt::format(" Only {}, which began to fail in the same way, was bisected.",
                                inline_code(bisected)),
        breakage->ended
            ? fmt::format(" The branch no longer fails there since {}.", short_commit(breakage->ended_by))
            : ""));
  }
  return fmt::format(
      "### A failure here comes from {0}\n\nWhat fails on {1} has failed on {0} with the same error:\n\n{2}",
      inline_code(branch), short_commit(head), fitting(items, k_comment_bytes, "failure"));
}

}  // namespace proctor
