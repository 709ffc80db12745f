#include "support/fake_history.hpp"

#include <algorithm>
#include <set>

namespace proctor::testing {
namespace {

bool group_has_shared_failure(const RunRecord& run, const std::string& group) {
  return std::ranges::any_of(run.stages, [&](const StageRecord& stage) {
    return stage.header.group == group && std::ranges::any_of(stage.tests, [](const TestRecord& test) {
             return std::ranges::any_of(test.attempts, &Attempt::shared_failure);
           });
  });
}

}  // namespace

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

Result<std::vector<KeyedResult>> FakeHistory::results_with_key(const std::string& reuse_key) {
  std::vector<KeyedResult> results;
  for_each_ended_test([&](const RunRecord& run, const StageRecord& stage, const TestRecord& test) {
    if (!reuse_key.empty() && test.result.key == reuse_key) {
      results.push_back(
          {.run = run.header.id,
           .outcome = test.result.outcome,
           .reused_from = test.result.reused_from,
           .has_failed_attempt = std::ranges::any_of(test.attempts, is_failure, &Attempt::outcome),
           .sources_changed = run.end.sources_changed,
           .shared_failure = group_has_shared_failure(run, stage.header.group),
           .abandoned = run.end.abandoned,
           .stamps = run.header.stamps});
    }
  });
  std::ranges::reverse(results);
  return reply("results_with_key " + reuse_key, std::move(results));
}

}  // namespace proctor::testing
