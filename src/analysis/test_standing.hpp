#pragma once

// Where a test stands on a branch, judged by its stored results in the order of the branch's commits.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/observation.hpp"

namespace proctor {

// The result of a test, or of a case inside an entry, in one stage of one run.
struct HistoricResult {
  Observation seen;  // without its error and its waivers
  HistoryKey key;
  std::string stage;  // with its shard number
  std::string device;
  std::string entry;  // set for a case
  Outcome outcome = Outcome::not_run;
  size_t attempts = 0;
  Seconds duration{};
  std::string reason;
  std::vector<Metric> metrics;
  bool altered_cases = false;  // a flag changed which cases ran
  bool has_logs = false;
  // How many commits the branch has gained since. It is empty if the commit is not known to be on the branch.
  std::optional<size_t> age;
};

// Sets each result's age, and puts the newest commit first. Of one commit, the newest run comes first.
void sort_by_commit(std::vector<HistoricResult>& results,
                    const std::function<std::optional<size_t>(const std::string& commit)>& age_of);

// The pointers lead into the results from which it was made.
struct StageStanding {
  HistoryKey key;
  // The newest result that is not missing. It is null if no result counts.
  const HistoricResult* latest = nullptr;
  // If the test failed when it last ran, this is the oldest failure since its last pass.
  const HistoricResult* first_failure = nullptr;
  const HistoricResult* last_pass = nullptr;
  size_t failed_commits = 0;    // from `first_failure` on
  size_t untested_commits = 0;  // between `last_pass` and `first_failure`
};

// Returns one standing for each key, those of failing tests first. `results` must be sorted by commit. A
// result does not count if its commit is not on the branch, or if its sources or its cases were altered.
std::vector<StageStanding> stage_standings(const std::vector<HistoricResult>& results);

// The flakiness of the results that have this key, as `flaky` reckons it. For a test that is not flaky, only
// the attempts are counted.
Flakiness flakiness_of(const std::vector<HistoricResult>& results, const HistoryKey& key);

}  // namespace proctor
