#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/history.hpp"

namespace proctor::testing {

// A history in memory. It works out its answers from the runs that it is given, and logs each question.
class FakeHistory final : public History {
 public:
  // Add runs in the order in which they end.
  void add(RunRecord run) { m_runs.push_back(std::move(run)); }

  Result<StatsByStage> test_stats() override;
  Result<std::vector<Observation>> observations(const HistoryKey& key) override;
  Result<std::vector<HistoryKey>> failed_keys() override;

  // While this is set, every question fails with it.
  std::optional<Error> error;
  // For example "test_stats" or "observations ./copy".
  std::vector<std::string> log;

 private:
  template <typename Answer>
  Result<Answer> reply(std::string question, Answer answer);
  void for_each_ended_test(const auto& visit) const;

  std::vector<RunRecord> m_runs;
};

}  // namespace proctor::testing
