#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "evidence/evidence.hpp"
#include "evidence/reuse_decider.hpp"
#include "evidence/run_observations.hpp"
#include "record/ledger.hpp"

namespace proctor {

// The evidence of one run: what it reuses, and what it adds to the store.
//
// A failure is stored before the run goes on. A pass is stored only once its process has torn down, and its
// inputs are known not to have changed. So the store is right whenever the run is killed.
class RunEvidence final : public Evidence {
 public:
  RunEvidence(ReuseSources sources, Ledger& ledger);

  bool prepare(size_t stage) override;
  std::optional<TestResult> result_without_running(TestRef test) override;
  ObservedCheckout checkout_to_observe(TestRef test) override;
  void observed(TestRef test, size_t part, const ObservedAccess& observation) override;
  std::vector<std::optional<RunId>> reused_parts(TestRef test,
                                                 const std::vector<std::vector<std::string>>& parts) override;
  void attempt_starts(TestRef test) override;
  void attempt_ended(size_t worker, TestRef test, const Attempt& attempt,
                     const std::optional<AppliedWaiver>& waiver) override;
  void worker_ended(size_t worker) override;
  void test_ended(TestRef test, TestResult& result, bool adopted) override;
  void tick() override;

  // Call it after the last test, and before the run's last event.
  void finish();
  // Then call this until it returns true. It runs the probes again, and takes back the passes of a stage
  // whose probe answers differently. With `gives_up`, so it does if a probe has not answered yet.
  bool confirm_probes(bool gives_up);

 private:
  struct Doubt {
    std::string reason;
    bool unconfirmed = false;  // as in TestResult
  };
  struct Tested {
    TestRef ref;
    Result<Fingerprinter::Taken> taken;  // before its first attempt
    WallTime started;
    bool began_before_resume = false;
    bool has_failed = false;
    size_t awaited_teardowns = 0;
    std::optional<Doubt> doubt;
    bool is_accepted = false;  // it has finished, with an outcome that lets a run pass
    // These two wait until they may be stored. The proofs are of the entry, and of files of a split entry.
    std::vector<NewProof> proofs;
    std::vector<NewObservation> observations;
    std::vector<std::string> stored;       // the fingerprints of its proofs in the store
    std::vector<std::string> in_question;  // those that are marked as unfinished while it runs
    std::set<std::string> also_failed;
  };

  const ReuseSources& sources() const { return m_decider.sources(); }
  const RunHeader& header() const { return m_ledger.record().header; }
  const StageDefinition& definition(size_t stage) const { return *sources().plan.stages[stage].definition; }
  Tested& tested(TestRef test);
  void notice_once(const std::string& text);
  void note_doubt(const Error& doubt);

  std::optional<TestResult> refuse_unbuilt(TestRef test) const;
  bool put_back_outputs(size_t step, const TestForecast& forecast);
  std::optional<Doubt> doubt_about(const Tested& test, bool adopted);
  bool programs_changed(const Tested& test);
  void accept(Tested& test, TestResult& result, const RunObservations::Conclusion& observed);
  void end_with_pass(Tested& test, TestResult& result, bool adopted);
  void end_without_pass(Tested& test, TestResult& result, bool adopted);
  void keep_observed(Tested& test, RunObservations::Conclusion& observed);
  void audit(const Tested& test, TestResult& result);

  void put_in_question(Tested& test, const std::vector<std::string>& fingerprints);
  // `attempt` is null if no attempt of this test has failed by itself.
  void add_failure(Tested& test, const Attempt* attempt = nullptr);
  void void_fingerprints(const std::vector<Tested*>& tests, const Doubt& doubt);
  // Returns false if the inputs could not be checked now.
  bool check_inputs(bool thoroughly);
  // Returns false while the probe is running.
  bool confirm_probe(const StageDefinition& stage, const StageDefinition* before, bool gives_up);
  bool confirm_probes_before(const StageDefinition& step);
  void store_proof(Tested& test);
  void write();

  ReuseDecider m_decider;
  Ledger& m_ledger;
  RunObservations m_observations{m_decider, m_ledger.record()};
  std::map<std::pair<size_t, size_t>, Tested> m_tests;
  std::map<size_t, std::vector<Tested*>> m_awaiting_teardown;  // by worker
  std::vector<Tested*> m_unchecked;  // their proofs wait only for a look at the inputs
  std::map<const StageDefinition*, std::vector<Tested*>> m_with_fingerprints;  // of the accepted ones
  std::set<const StageDefinition*> m_probed_again;
  std::set<std::pair<size_t, size_t>> m_resumed;  // the tests that had attempts before a resume
  std::map<size_t, size_t> m_unbuilt;  // for a stage, a step that it needs and that has made nothing
  EvidenceChanges m_changes;
  std::set<std::string> m_begun;  // these go into `m_changes` if they last until the next write
  std::set<std::string> m_unfinished_in_store;
  size_t m_quick_writes = 0;  // in a row
  Seconds m_last_write{};
  std::set<std::string> m_notices;
};

}  // namespace proctor
