#include "report/html/run_counts.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "report/case_rows.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_notable_cases = 20;

StageCounts count_stage(const RunRecord& run, const StageRecord& stage) {
  StageCounts counted_stage{std::vector<EntryCounts>(stage.tests.size())};
  const auto add = [&](StateCounts& counts, ShownState state) {
    ++counts[state];
    ++counted_stage.total[state];
  };
  for (const CaseRow& row : case_rows(run, stage)) {
    const ShownState state{.outcome = row.result.outcome};
    if (row.test == nullptr) {
      add(counted_stage.own, state);
    } else if (state.outcome != Outcome::not_run ||
               shown_state(run, *row.test).phase == TestPhase::finished) {
      EntryCounts& entry = counted_stage.entries[static_cast<size_t>(row.test - stage.tests.data())];
      add(entry.counts, state);
      if (row.is_inner && needs_attention(state.outcome) &&
          entry.notable_cases.size() < k_most_notable_cases) {
        entry.notable_cases.emplace_back(row.result.id, state);
      }
    }
  }
  for (size_t i = 0; i < stage.tests.size(); ++i) {
    if (const ShownState state = shown_state(run, stage.tests[i]); state.phase != TestPhase::finished) {
      add(counted_stage.entries[i].counts, state);
    }
  }
  return counted_stage;
}

}  // namespace

std::string ShownState::text() const {
  return phase == TestPhase::waiting   ? "waiting"
         : phase == TestPhase::running ? "running"
                                       : replace_all(to_string(outcome), "_", " ");
}

int ShownState::weight() const {
  return phase == TestPhase::waiting   ? -1
         : phase == TestPhase::running ? 2 * severity(Outcome::timeout) - 1
                                       : 2 * severity(outcome);
}

ShownState shown_state(const RunRecord& run, const TestRecord& test) {
  if (test.finished || run.end.verdict != Verdict::running) {
    return {.outcome = test.result.outcome};
  }
  return {test.running.empty() ? TestPhase::waiting : TestPhase::running};
}

std::vector<StageCounts> count_stages(const RunRecord& run) {
  std::vector<StageCounts> stages;
  stages.reserve(run.stages.size());
  for (const StageRecord& stage : run.stages) {
    stages.push_back(count_stage(run, stage));
  }
  return stages;
}

std::string describe(const StateCounts& counts) {
  std::vector<std::string> parts;
  for (const auto& [state, count] : counts) {
    parts.insert(state.outcome == Outcome::passed ? parts.begin() : parts.end(),
                 fmt::format("{} {}", count, state.text()));
  }
  return parts.empty() ? "no tests" : join(parts, ", ");
}

}  // namespace proctor
