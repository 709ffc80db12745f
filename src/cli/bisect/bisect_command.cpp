#include "cli/bisect/bisect_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/bisect/bisect.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/common/terminal_observer.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_listed_commits = 20;

template <typename Enum>
std::string_view name_in_json(Enum value) {
  return names_of(value).at(static_cast<size_t>(value));
}

Json bisection_json(const BisectResult& result) {
  Json evidence = Json::array();
  for (const CommitEvidence& at : result.commits) {
    for (const auto* list : {&at.stored, &at.executions}) {
      for (const JudgedExecution& one : *list) {
        evidence.push_back({{"commit", at.commit.id},
                            {"outcome", name_in_json(one.outcome)},
                            {"stored", list == &at.stored},
                            {"detail", text_json(one.detail)},
                            {"log", text_json(one.log)}});
      }
    }
  }
  return {{"test", result.target.test},
          {"stage", result.target.stage},
          {"good", result.commits.front().commit.id},
          {"bad", result.commits.back().commit.id},
          {"finding", name_in_json(result.conclusion.finding)},
          {"culprit", text_json(result.conclusion.culprit().value_or(""))},
          {"candidates", result.conclusion.candidates},
          {"error", text_json(result.error)},
          {"commits", result.commits.size() - 1},
          {"relevant_commits", result.relevant},
          {"executions", result.executions},
          {"store", result.store},
          {"runs", result.runs},
          {"evidence", evidence}};
}

std::string describe_execution(const JudgedExecution& one) {
  constexpr size_t k_longest_detail = 100;
  const std::string detail = one.detail.empty() ? "" : ": " + abridged(one.detail, k_longest_detail);
  switch (one.outcome) {
    case ProbeOutcome::passed:
      return "passed";
    case ProbeOutcome::failed:
      return "failed";
    case ProbeOutcome::other_error:
      return "had another error" + detail;
    case ProbeOutcome::not_built:
      return "does not build" + detail;
    case ProbeOutcome::missing:
      return "lacks the test";
    case ProbeOutcome::skipped:
      return "was skipped" + detail;
    case ProbeOutcome::no_result:
      break;
  }
  return "had no result" + detail;
}

std::string describe_evidence(const CommitEvidence& at) {
  std::vector<std::string> parts;
  std::set<ProbeOutcome> seen;
  for (const JudgedExecution& one : at.executions) {
    if (seen.insert(one.outcome).second) {
      const auto times = std::ranges::count(at.executions, one.outcome, &JudgedExecution::outcome);
      parts.push_back(describe_execution(one) + (times > 1 ? fmt::format(" ({} times)", times) : ""));
    }
  }
  for (const JudgedExecution& one : at.stored) {
    const bool has_run = one.outcome == ProbeOutcome::passed || one.outcome == ProbeOutcome::failed;
    if (seen.insert(one.outcome).second) {
      parts.push_back(describe_execution(one) + (has_run ? " in " + one.detail : ""));
    }
  }
  return printable_line(join(parts, "; "));
}

// Of neighbouring commits that did not run and say the same, only the last is shown.
std::string evidence_table(const BisectResult& result) {
  constexpr size_t k_longest_subject = 50;
  std::vector<std::vector<std::string>> rows{{"Commit", "Subject", "Evidence"}};
  for (const CommitEvidence& at : result.commits) {
    const auto is_known = [](const JudgedExecution& one) { return one.outcome == ProbeOutcome::passed; };
    if (at.executions.empty() && at.stored.empty()) {
      continue;
    }
    std::string text = describe_evidence(at);
    if (at.executions.empty() && std::ranges::all_of(at.stored, is_known) && rows.size() > 2 &&
        rows.back().back().starts_with("passed in ")) {
      rows.pop_back();
    }
    rows.push_back({short_commit(at.commit.id),
                    printable_line(abridged(at.commit.subject, k_longest_subject)), std::move(text)});
  }
  return format_table(rows);
}

std::string_view explain_finding(BisectFinding finding) {
  switch (finding) {
    case BisectFinding::culprit:
      break;
    case BisectFinding::flaky:
      return "The test is flaky: it both passes and fails on the same sources.";
    case BisectFinding::bad_passes:
      return "The test passes at the bad commit. It is flaky, or it fails only on other hardware, beside "
             "other "
             "tests, or with files that are not committed.";
    case BisectFinding::bad_untestable:
      return "The test neither passes nor fails at the bad commit.";
    case BisectFinding::good_fails:
      return "The test fails at the good commit too. Give --good an older one, or look for a cause outside "
             "the "
             "commits, such as a file that git ignores or an installed package.";
    case BisectFinding::untestable:
      return "The failure is confirmed, but it begins among commits at which the test cannot be judged.";
    case BisectFinding::unconfirmed:
      return "The test could not be run often enough to confirm the failure.";
  }
  return "";
}

std::string describe_commit(const DescribedCommit& commit) {
  return fmt::format("{}  {} ({})", short_commit(commit.id), commit.subject, commit.author);
}

// Says how to learn more when commits that cannot be judged have ended the search.
std::string advice_text(const BisectResult& result) {
  const auto has = [](const CommitEvidence& at, ProbeOutcome outcome) {
    return std::ranges::count(at.executions, outcome, &JudgedExecution::outcome) > 0;
  };
  if (result.conclusion.finding == BisectFinding::bad_untestable) {
    if (has(result.commits.back(), ProbeOutcome::missing)) {
      return "Check the test's name, or give --bad a commit that has the test.\n";
    }
    return has(result.commits.back(), ProbeOutcome::not_built) ? "Give --bad a commit that builds.\n" : "";
  }
  const auto other = std::ranges::find_if(result.commits, [&](const CommitEvidence& at) {
    return has(at, ProbeOutcome::other_error) &&
           std::ranges::count(result.conclusion.candidates, at.commit.id) > 0;
  });
  return other == result.commits.end()
             ? ""
             : fmt::format("To find where the other error begins, search again with --bad {}.\n",
                           short_commit(other->commit.id));
}

std::string conclusion_text(const BisectResult& result) {
  const std::vector<std::string>& candidates = result.conclusion.candidates;
  const auto find = [&](const std::string& id) -> const CommitEvidence& {
    return *std::ranges::find_if(result.commits,
                                 [&](const CommitEvidence& at) { return at.commit.id == id; });
  };
  if (const auto culprit = result.conclusion.culprit()) {
    const CommitEvidence& at = find(*culprit);
    const auto failure = std::ranges::find(at.executions, ProbeOutcome::failed, &JudgedExecution::outcome);
    return output_line("Culprit: " + describe_commit(at.commit)) +
           (at.commit.is_merge
                ? "It is a merge, so the cause is in what it brought in, or in the combination.\n"
                : "") +
           output_line("Log: " + failure->log);
  }
  std::string text = fmt::format("No culprit. {}\n", explain_finding(result.conclusion.finding));
  if (!candidates.empty()) {
    text += counted(candidates.size(), "candidate") + ":\n";
  }
  for (size_t index = 0; index < std::min(candidates.size(), k_most_listed_commits); ++index) {
    text += output_line("  " + describe_commit(find(candidates[index]).commit));
  }
  if (candidates.size() > k_most_listed_commits) {
    text += fmt::format("  and {} more, which --json lists\n", candidates.size() - k_most_listed_commits);
  }
  text += advice_text(result);
  const auto& at_bad = result.commits.back().executions;
  return at_bad.empty() || at_bad.front().log.empty()
             ? text
             : text + output_line("Log at the bad commit: " + at_bad.front().log);
}

std::string bisection_text(const BisectResult& result) {
  return output_line(fmt::format("{} in {}", result.target.test, result.target.stage)) +
         (result.error.empty() ? "" : output_line("Error: " + result.error)) +
         fmt::format("{} of {} could matter. The test ran {}.\n\n", result.relevant,
                     counted(result.commits.size() - 1, "commit"), counted(result.executions, "time")) +
         evidence_table(result) + "\n" + conclusion_text(result);
}

}  // namespace

ExitCode bisect_command(const BisectArguments& arguments, const Invocation& invocation) {
  TerminalObserver observer;
  const auto result = bisect(invocation.project, arguments.request, observer);
  if (!result) {
    return report_error(result.error());
  }
  if (arguments.json) {
    print_json(bisection_json(*result));
  } else {
    print_data(bisection_text(*result));
  }
  return result->conclusion.culprit() ? ExitCode::ok : ExitCode::incomplete;
}

}  // namespace proctor
