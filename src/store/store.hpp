#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/history.hpp"
#include "base/commits.hpp"
#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "catalog/config.hpp"
#include "catalog/durations.hpp"
#include "record/record.hpp"

namespace proctor {

class Database;
class EvidenceStore;

struct RunSummary {
  RunId id = 0;
  WallTime started;
  std::string commit;
  bool dirty = false;
  bool full = false;
  Verdict verdict = Verdict::running;
  std::optional<Seconds> duration;
  Tally tally;
};

// One test's result in one run.
struct PastResult {
  RunSummary run;  // without its tally
  std::string stage;
  std::string gpu;
  std::string test;
  Outcome outcome = Outcome::not_run;
  Seconds duration{};
  size_t attempts = 0;
  std::string reason;
  std::vector<Metric> metrics;
};

// A case, and an entry in which it has run.
struct StoredCase {
  std::string name;
  std::string entry;
};

// What the flakes of a test or case have cost. See `Flakes`.
struct FlakeCost {
  HistoryKey key;
  Seconds lost{};
  Seconds gpu_lost{};
  std::vector<std::string> entries;  // for a case, those in which it has run
};

struct Pruned {
  size_t runs = 0;
  size_t logs = 0;    // the number of runs that were kept but lost their logs
  size_t latest = 0;  // the number of old runs that were kept for a branch's latest results
};

// Runs and their logs, in one folder that several processes may use at once.
class Store final : public History {
 public:
  // Creates or upgrades the store if that is needed, and closes the runs whose controllers have died.
  static Result<Store> open(const std::string& folder);
  static bool exists(const std::string& folder);
  // Gives the same result as `test_stats`, but creates and changes nothing. It is empty if there is no store.
  static Result<StatsByStage> read_test_stats(const std::string& folder);
  // The same for `case_names`. It is also empty if the store needs an upgrade.
  static Result<std::vector<StoredCase>> read_case_names(const std::string& folder);

  Store(Store&&) noexcept;
  ~Store() override;

  // The run counts as alive for as long as this object exists. It gets the next id, unless `header` has one.
  Result<RunId> begin_run(const RunHeader& header, bool full, const TargetBranch& target = {});
  // Undoes the closing of an abandoned run. The run is then alive again, as after `begin_run`.
  Result<RunRecord> reopen_run(RunId run);
  std::string log_folder(RunId run) const;
  // Stores the events, and all that is derived from them, in one transaction. `run` must already include
  // them.
  Result<> append(const RunRecord& run, const std::vector<Event>& events);

  Result<std::optional<RunRecord>> load(RunId run);
  // Returns the newest run first. A run that has not ended has an empty tally.
  Result<std::vector<RunSummary>> runs(size_t most);
  // These two see only runs that have ended. The history starts with the newest run.
  Result<std::vector<std::string>> test_names();
  Result<std::vector<PastResult>> history(const std::string& test, size_t most);

  // The same for the cases inside entries. The names are sorted.
  Result<std::vector<StoredCase>> case_names();
  Result<std::vector<StoredCase>> cases_named(const std::string& name);
  Result<std::vector<PastResult>> case_history(const StoredCase& stored, size_t most);
  // How long one attempt at each case took in the last run that had it.
  Result<Durations> case_durations();

  // Every test and case that has passed and failed on the same sources in its recent runs, in no order.
  // With `most_runs`, only that many of the store's newest runs are searched.
  Result<std::vector<FlakeCost>> flake_costs(std::optional<int> most_runs = std::nullopt);
  // What those runs showed about one of them, as a test of its own and inside any entry.
  Result<std::vector<Observation>> recent_observations(const HistoryKey& key);

  Result<StatsByStage> test_stats() override;
  Result<std::vector<Observation>> observations(const HistoryKey& key) override;
  Result<std::vector<HistoryKey>> failed_keys() override;

  // The other clean runs of this run's branch that have not ended, by their commits.
  Result<std::map<std::string, RunId>> open_runs_beside(const RunHeader& run);
  // Labels those ended runs again for which a result of the target branch has arrived since. `mask` gets each
  // event before it is stored.
  Result<std::vector<Relabelled>> relabel(const std::function<Event(Event)>& mask);

  // What the runs of this project have proven. The store must outlive the result.
  std::unique_ptr<EvidenceStore> evidence(const std::string& project);

  // Deletes old runs and logs. It keeps runs that have not ended, runs that have a branch's latest result of
  // some test, and runs that a newer Proctor wrote.
  Result<Pruned> prune(const KeepPolicy& keep);
  // The same for a store that is not open. This works on a full disk too, where `open` may fail.
  static Result<Pruned> prune(const std::string& folder, const KeepPolicy& keep);

 private:
  explicit Store(std::string folder);

  void remove_files(RunId run) const;
  bool is_alive(RunId run) const;
  void mark_alive(RunId run);
  void write(const RunRecord& run, const std::vector<Event>& events);
  void close_abandoned_runs();

  std::string m_folder;
  std::unique_ptr<Database> m_database;
  Descriptor m_alive_lock;
};

}  // namespace proctor
