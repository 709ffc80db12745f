#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "evidence/gate/evidence_reader.hpp"
#include "server/gate/gate_keeper.hpp"

namespace proctor {

// Hands a run's results to the gate. Each failure is stored at once, so that it counts even if the run's
// process is killed. Passes are stored only at the end, because until then the run may still withdraw them.
// A run that is stopped reuses nothing, since a test may have failed elsewhere after the run chose to reuse
// it.
class GateRecorder final : public Listener {
 public:
  // Call this inside a transaction of the store. `gate` is absent for a run of a branch, and under --list.
  // The plan must outlive this object.
  GateRecorder(const ServerConfig& config, BotStore& store, const Clock& clock, const BotRun& run,
               const Plan& plan, const std::optional<GatePlan>& gate);

  void on_event(const Event& event, const RunRecord& record) override;
  void on_tick(const RunRecord& record) override;
  // Call this in the transaction that ends the run. `record` is null if the run's own record is not whole.
  void finish(const RunRecord* record);

 private:
  void store_failures(bool publish);
  void note_finished_failure(const TestFinished& finished);
  void end_reuse();

  GateKeeper m_keeper;
  BotStore& m_store;
  const Clock& m_clock;
  BotRun m_run;
  const Plan& m_plan;
  std::optional<EvidenceReader> m_evidence;  // absent for a run of a branch
  std::vector<TestEvidence> m_reusable;
  std::int64_t m_start_position = 0;
  std::map<size_t, TestEvidence> m_unstored;  // by their index
  std::map<size_t, std::int64_t> m_failure_positions;
  std::map<TestKey, FailedFingerprints> m_failed_fingerprints;  // that are not yet stored, by entry
  std::int64_t m_uncounted_misses = 0;
  std::set<std::string> m_reusing_heads;  // whose comments do not yet show these failures
  bool m_has_news = false;
  Seconds m_next_publication{};
};

}  // namespace proctor
