#include "analysis/test_standing.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

namespace proctor {
namespace {

bool counts_for_branch(const HistoricResult& result) {
  return result.age && result.seen.clean && !result.altered_cases && !is_missing(result.outcome);
}

// `older` is older than every result that the standing has seen.
void add_older_result(StageStanding& standing, const HistoricResult& older) {
  standing.latest = standing.latest != nullptr ? standing.latest : &older;
  if (standing.last_pass != nullptr || !older.seen.tested) {
    return;
  }
  const HistoricResult* failure = standing.first_failure;
  if (older.seen.failed) {
    standing.failed_commits += failure == nullptr || failure->age != older.age ? 1 : 0;
    standing.first_failure = &older;
    return;
  }
  standing.last_pass = &older;
  if (failure != nullptr && older.age > failure->age) {
    standing.untested_commits = older.age.value_or(0) - failure->age.value_or(0) - 1;
  }
}

}  // namespace

void sort_by_commit(std::vector<HistoricResult>& results,
                    const std::function<std::optional<size_t>(const std::string& commit)>& age_of) {
  for (HistoricResult& result : results) {
    result.age = age_of(result.seen.commit);
  }
  std::ranges::stable_sort(results, {}, [](const HistoricResult& result) {
    return std::pair(result.age.value_or(std::numeric_limits<size_t>::max()), -result.seen.run);
  });
}

std::vector<StageStanding> stage_standings(const std::vector<HistoricResult>& results) {
  std::map<HistoryKey, StageStanding> by_key;
  for (const HistoricResult& result : results) {
    StageStanding& standing = by_key[result.key];
    if (counts_for_branch(result)) {
      add_older_result(standing, result);
    }
  }
  std::vector<StageStanding> standings;
  standings.reserve(by_key.size());
  for (auto& [key, standing] : by_key) {
    standing.key = key;
    standings.push_back(std::move(standing));
  }
  std::ranges::stable_partition(
      standings, [](const StageStanding& standing) { return standing.first_failure != nullptr; });
  return standings;
}

Flakiness flakiness_of(const std::vector<HistoricResult>& results, const HistoryKey& key) {
  std::vector<Observation> history;
  Flakiness steady;
  for (const HistoricResult& result : results) {
    if (result.key == key && !result.altered_cases && result.seen.tested) {
      steady.attempts += history.size() < k_flaky_window ? result.seen.passes : 0;
      history.push_back(result.seen);
    }
  }
  auto flakes = find_flakes(std::move(history));
  return flakes ? std::move(flakes->summary) : steady;
}

}  // namespace proctor
