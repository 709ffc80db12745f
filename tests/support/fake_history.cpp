#include "support/fake_history.hpp"

#include <algorithm>
#include <set>

namespace proctor::testing {
template <typename Answer>
Result<Answer> FakeHistory::reply(std::string question, Answer answer) {
  log.push_back(std::move(question));
  if (error) {
    return fail(*error);
  }
  return answer;
}

void FakeHistory::for_each_ended_test(const auto& visit) const {
  for (const RunRecord& run : m_runs) {
    if (run.end.verdict == Verdict::running) {
      continue;
    }
    for (const StageRecord& stage : run.stages) {
      for (const TestRecord& test : stage.tests) {
        visit(run, stage, test);
      }
    }
  }
}

Result<StatsByStage> FakeHistory::test_stats() {
  StatsByStage stats;
  for (const RunRecord& run : m_runs) {
    for (const StageRecord& stage : run.stages) {
      for (const TestRecord& test : stage.tests) {
        if (changes_stats(test)) {
          TestStats& known = stats[stage.header.group][test.id];
          known = updated_stats(known, test);
        }
      }
    }
  }
  return reply("test_stats", std::move(stats));
}

Result<std::vector<Observation>> FakeHistory::observations(const HistoryKey& key) {
  std::vector<Observation> found;
  for_each_ended_test([&](const RunRecord& run, const StageRecord& stage, const TestRecord& test) {
    if (auto seen = observe(run, stage, test); seen && history_key(run, stage, test) == key) {
      found.push_back(std::move(*seen));
    }
  });
  return reply("observations " + key.test, std::move(found));
}

Result<std::vector<HistoryKey>> FakeHistory::failed_keys() {
  std::set<HistoryKey> keys;
  for_each_ended_test([&](const RunRecord& run, const StageRecord& stage, const TestRecord& test) {
    if (const auto seen = observe(run, stage, test); seen && seen->failures > 0) {
      keys.insert(history_key(run, stage, test));
    }
  });
  return reply("failed_keys", std::vector<HistoryKey>(keys.begin(), keys.end()));
}

}  // namespace proctor::testing
