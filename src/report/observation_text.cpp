#include "report/observation_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "base/text.hpp"
#include "plan/pytest_entry.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

std::vector<std::string> files_with_failures(const TestRecord& test) {
  std::set<std::string> files;
  for (const CaseResult& result : test.parts.size() > 1 ? test.cases(false) : std::vector<CaseResult>{}) {
    if (is_failure(result.outcome)) {
      files.insert(target_path(result.id));
    }
  }
  return {files.begin(), files.end()};
}

}  // namespace

std::string describe_reach(const ReachCounts& counts) {
  const size_t observed = counts.total() - counts.unobserved;
  std::vector<std::string> sentences;
  if (observed > 0) {
    sentences.push_back(
        fmt::format("The change reaches {} of {}.", counts.reached, counted(observed, "observed test")));
  }
  if (counts.awaiting_step > 0) {
    sentences.push_back(fmt::format("It may reach {} more through what a step makes.", counts.awaiting_step));
  }
  if (counts.unobserved > 0) {
    sentences.push_back(fmt::format("For {} without a usable observation, the stage's whole inputs count.",
                                    counted(counts.unobserved, "test")));
  }
  return join(sentences, " ");
}

size_t count_reused_parts(const TestRecord& test) {
  return static_cast<size_t>(std::ranges::count_if(
      test.rules.rules, [](const PartRule& part) { return part.reused_from.has_value(); }));
}

size_t count_reused_parts(const RunRecord& run) {
  size_t count = 0;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      count += test.result.reused_from ? 0 : count_reused_parts(test);
    }
  }
  return count;
}

std::string describe_reused_files(size_t count) {
  return count == 1 ? "1 file of a split entry" : fmt::format("{} files of split entries", count);
}

std::vector<MissedFailure> missed_failures(const RunRecord& run) {
  std::vector<MissedFailure> misses;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      if (test.result.reuse_missed) {
        misses.push_back({stage.header.name, test.id, *test.result.reuse_missed, files_with_failures(test)});
      }
    }
  }
  return misses;
}

std::string describe_miss(const RunRecord& run, const MissedFailure& miss,
                          std::string (*quote)(const std::string&)) {
  const auto name = [&](const std::string& text) { return quote != nullptr ? quote(text) : text; };
  constexpr size_t k_most_files = 5;
  std::vector<std::string> files;
  std::ranges::transform(miss.failed_files, std::back_inserter(files), name);
  return fmt::format(
      "{} in {} fails on {}{}, where its pass in run {} would have been reused. {} now depends on the "
      "stage's whole inputs.",
      name(miss.test), name(miss.stage), name(short_commit(run.header.commit)),
      run.header.dirty ? " with uncommitted changes" : "", miss.passed_in,
      files.empty() ? "It" : fmt::format("It fails in {}. What was missed", join_some(files, k_most_files)));
}

}  // namespace proctor
