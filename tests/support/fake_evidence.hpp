#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "evidence/evidence.hpp"
#include "evidence/evidence_store.hpp"
#include "evidence/test_inputs.hpp"

namespace proctor::testing {

// Reuses nothing, and learns nothing.
class NoEvidence : public Evidence {
 public:
  bool prepare(size_t /*stage*/) override { return true; }
  std::optional<TestResult> result_without_running(TestRef /*test*/) override { return std::nullopt; }
  void attempt_starts(TestRef /*test*/) override {}
  void attempt_ended(size_t /*worker*/, TestRef /*test*/, const Attempt& /*attempt*/,
                     const std::optional<AppliedWaiver>& /*waiver*/) override {}
  void worker_ended(size_t /*worker*/) override {}
  void test_ended(TestRef /*test*/, TestResult& /*result*/, bool /*adopted*/) override {}
};

// Each file's content is one character.
InputFiles input_files_of(const std::map<std::string, char>& files);

// Every stage has the same inputs.
class FakeInputs final : public TestInputs {
 public:
  Result<InputFiles> checkout = input_files_of({{"a.c", '1'}});
  Result<Terms> variables = Terms{};
  ProgramTerms program{{{"the program t", "1"}}};
  std::optional<Result<std::string>> probe_output = Result<std::string>("");
  CtestTies ctest_ties;
  std::optional<std::string> changed;
  bool puts_off_looking = false;
  std::set<RunId> kept;  // the runs whose outputs can be put back
  std::vector<std::string> log;
  // What a view shows besides `checkout`. Each file's content is one character, and is its time of change
  // too.
  std::map<std::string, char> ignored;

  Result<InputFiles> files(const StageDefinition& /*stage*/, const PlannedTest& /*test*/) override {
    return checkout;
  }
  Result<Terms> environment(const StageDefinition& /*stage*/, const Runner& /*runner*/) override {
    return variables;
  }
  Result<ProgramTerms> programs(const StageDefinition& /*stage*/, const Runner& /*runner*/,
                                const std::string& /*test*/) override {
    return program;
  }
  const CtestTies& ties(const Runner& /*runner*/) override { return ctest_ties; }
  void forget_builds() override {}
  std::optional<Result<std::string>> probe_again(const StageDefinition& /*stage*/,
                                                 const StageDefinition* /*before*/) override {
    return probe_output;
  }
  std::optional<Result<std::string>> probe(const StageDefinition& /*stage*/, ProbeTime /*time*/) override {
    return probe_output;
  }
  ObservedCheckout checkout_to_observe() override { return {"/checkout", "/checkout"}; }
  std::unique_ptr<CheckoutView> view(const std::vector<ExpectedOutputs>& expected) override;
  bool look_for_changes(bool thoroughly) override { return thoroughly || !puts_off_looking; }
  std::optional<std::string> change(const StageDefinition& /*stage*/) override { return changed; }
  Result<> keep_outputs(const StageDefinition& step, RunId run, const std::string& fingerprint) override;
  Result<> check_outputs(const StageDefinition& step, RunId run, const std::string& fingerprint) override;
  Result<> put_back_outputs(const StageDefinition& step, RunId run, const std::string& fingerprint) override;
};

class FakeObservationStore final : public ObservationStore {
 public:
  std::vector<std::vector<PathUse>> sets;

  void write(RunId run, const std::string& owner, const EvidenceChanges& changes, WallTime now);

  bool is_empty() override { return m_stored.empty(); }
  const std::string& salt() override { return m_salt; }
  Result<std::vector<StoredObservation>> of(const std::string& subject) override;
  Result<std::vector<PathUse>> path_set(PathSetId id) override { return sets.at(static_cast<size_t>(id)); }
  Result<ObservedPath> path(PathUse use) override { return m_paths.at(use); }
  std::optional<ObservedFiles> files(const StoredObservation& observation) override;
  Result<MissesByFile> misses(const std::string& test, const std::string& owner) override {
    return m_misses[{test, owner}];
  }

 private:
  std::string m_salt = "salt";
  std::vector<NewObservation> m_stored;
  std::vector<ObservedPath> m_paths;
  std::map<std::pair<std::string, std::string>, MissesByFile> m_misses;
};

class FakeEvidenceStore final : public EvidenceStore {
 public:
  std::map<std::string, std::vector<StoredResult>> results;  // by fingerprint, in any order
  WallTime lost;
  FakeObservationStore observed;

  size_t count(StoredResult::Kind kind) const;

  Result<> visit_results(const std::string& fingerprint,
                         const std::function<bool(const StoredResult&)>& visit) override;
  WallTime lost_failure(const std::string& /*fingerprint*/) override { return lost; }
  Result<std::optional<PastProof>> last_proof(const std::string& /*subject*/,
                                              const std::string& /*owner*/) override {
    return std::nullopt;
  }
  ObservationStore& observations() override { return observed; }
  Result<> write(RunId run, const std::string& owner, const EvidenceChanges& changes, WallTime now) override;
};

}  // namespace proctor::testing
