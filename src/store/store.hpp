#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/history.hpp"
#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "catalog/config.hpp"
#include "record/record.hpp"

namespace proctor {

class Database;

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

struct Pruned {
  size_t runs = 0;
  size_t logs = 0;  // runs that stay, but lost their logs
};

// Runs and their logs, in one folder that several processes may use at once.
class Store final : public History {
 public:
  // Creates the store if need be, and ends the runs whose processes have died.
  static Result<Store> open(const std::string& folder);
  static bool exists(const std::string& folder);

  Store(Store&&) noexcept;
  ~Store() override;

  // The run counts as alive for as long as this object does. It gets the next id, unless `header` has one.
  Result<RunId> begin_run(const RunHeader& header, bool full);
  // Takes back the ending of a run whose process died, and makes it this object's.
  Result<RunRecord> reopen_run(RunId run);
  std::string log_folder(RunId run) const;
  // With the run's last event, pass the finished record too.
  Result<> append(RunId run, const std::vector<std::string>& events, const RunRecord* finished);

  Result<std::optional<RunRecord>> load(RunId run);
  // Newest first, here and in `history`.
  Result<std::vector<RunSummary>> runs(size_t most);
  Result<std::vector<std::string>> test_names();
  Result<std::vector<PastResult>> history(const std::string& test, size_t most);

  Result<StatsByStage> test_stats() override;
  Result<std::vector<Observation>> observations(const HistoryKey& subject) override;
  Result<std::vector<HistoryKey>> failed_keys() override;
  Result<std::optional<RunId>> reusable_pass(const std::string& key, std::optional<RunId> within,
                                             const std::string& stamps) override;

  Result<Pruned> prune(const KeepPolicy& keep);

 private:
  Store(std::string folder, std::unique_ptr<Database> database);

  template <typename Work>
  auto guarded(const Work& work) -> Result<decltype(work())>;
  std::optional<RunRecord> replay(RunId run);
  std::int64_t last_place(RunId run);
  void hold_alive(RunId run);
  void write(RunId run, const std::vector<std::string>& events, const RunRecord* finished);
  void close_abandoned_runs();
  void observe_old_runs();

  std::string m_folder;
  std::unique_ptr<Database> m_database;
  Descriptor m_alive;
  bool m_old_runs_observed = false;
};

}  // namespace proctor
