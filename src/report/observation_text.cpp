#include "report/observation_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/terminal.hpp"

namespace proctor {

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
        misses.push_back({stage.header.name, test.id, *test.result.reuse_missed});
      }
    }
  }
  return misses;
}

std::string describe_miss(const RunRecord& run, const MissedFailure& miss,
                          std::string (*quote)(const std::string&)) {
  const auto name = [&](const std::string& text) { return quote != nullptr ? quote(text) : text; };
  return fmt::format(
      "{} in {} fails on {}{}, where its pass in run {} would have been reused. "
      "It now depends on the stage's whole inputs.",
      name(miss.test), name(miss.stage), name(short_commit(run.header.commit)),
      run.header.dirty ? " with uncommitted changes" : "", miss.passed_in);
}

}  // namespace proctor
