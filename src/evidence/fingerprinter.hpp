#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "evidence/test_inputs.hpp"
#include "plan/plan.hpp"

namespace proctor {

// Names all that an observed result depends on, besides the paths that it has looked at.
struct ObservationKey {
  std::string subject;
  std::string digest;

  // A failure is stored under these too, whatever the test has looked at. The first is for any failure. The
  // second is for one in that file of a split entry, or with an empty name, in an unknown one.
  const std::string& failure_mark() const { return digest; }
  std::string failure_mark_in(const std::string& file) const { return fingerprint_digest({digest, file}); }
};

// Works out the fingerprints of a plan's tests.
class Fingerprinter {
 public:
  struct Taken {
    Fingerprint fingerprint;
    ProgramTerms programs;
    // A failure at one of these ends the reuse of this fingerprint's passes, and the other way round. They
    // are those that its entry has in a full run, if a flag has narrowed or altered the test, and those that
    // an observed test would have without observation.
    std::vector<std::string> related;
    // The entry's forms in a full run, each with the share of its cases.
    std::vector<std::pair<const PlannedTest*, Fingerprint>> of_entry;
  };

  Fingerprinter(const Plan& plan, const Inventory& inventory, TestInputs& inputs)
      : m_plan(plan), m_inventory(inventory), m_inputs(inputs) {}

  // The test's fingerprint at this moment, or the doubt. The stage's probes must have answered for `time`.
  Result<Taken> take(TestRef ref, ProbeTime time);
  // Names the test in every run, whatever its fingerprint and its shard are.
  std::string subject(TestRef ref) const;
  // Like `subject`, but the same for all shares of a split entry, and for a test that is named inside it.
  std::string test_name(TestRef ref) const;
  // The test's own key, and then those of its entry. They are the same whether or not the stage is observed.
  std::vector<ObservationKey> keys(TestRef ref, const Taken& taken);
  // False for a term that observation makes needless.
  bool is_in_key(const StageDefinition& stage, const std::string& term);
  bool is_observed(const StageDefinition& stage);
  // Says why the test may depend on what other processes read.
  std::optional<std::string> obstacle_to_observing(const StageDefinition& stage, const PlannedTest& test);
  // True if a waiver skips the test on every GPU that it could get here.
  bool is_waived(TestRef ref);
  // One GPU of each kind that the stage could get.
  const std::vector<Gpu>& devices(const StageDefinition& stage);
  // Call it when a step has run, or its outputs have been put back.
  void forget_builds();

 private:
  // A test as the plan has it, or as a full run would.
  enum class Form { planned, listed };
  using StageAndRunner = std::pair<const StageDefinition*, const Runner*>;

  const Catalog& catalog() const { return *m_plan.catalog; }
  const std::vector<std::vector<PlannedTest>>& listed(const StageDefinition& stage);
  Result<Terms> stage_terms(const StageDefinition& stage, const Runner& runner);
  Result<Terms> terms_of_needs(const StageDefinition& stage);
  Result<std::shared_ptr<const SharedTerms>> shared_terms(const StageDefinition& stage, const Runner& runner,
                                                          ProbeTime time);
  const std::string& neighbours(const StageDefinition& stage, const Runner& runner, Form form);
  void add_ties(Terms& terms, const StageDefinition& stage, const PlannedTest& test);
  Terms own_terms(const StageDefinition& stage, const std::string& shard, const PlannedTest& test, Form form);
  Result<Taken> take(const StageDefinition& stage, const std::string& shard, const PlannedTest& test,
                     Form form, ProbeTime time);
  void add_entry_fingerprints(Taken& taken, const StageDefinition& stage, const PlannedTest& test,
                              ProbeTime time);
  std::string without_observation(const StageDefinition& stage, const PlannedTest& test,
                                  const Fingerprint& observed, Form form);

  const std::set<std::string>& replaced_steps(const StageDefinition& stage);
  const std::string& shared_key(const StageDefinition& stage, const Fingerprint& whole);
  ObservationKey key(const StageDefinition& stage, const PlannedTest& test, const Fingerprint& whole);

  const Plan& m_plan;
  const Inventory& m_inventory;
  TestInputs& m_inputs;
  std::map<const StageDefinition*, std::vector<Gpu>> m_devices;
  std::map<const StageDefinition*, std::vector<std::vector<PlannedTest>>> m_listed;
  // For each listed entry, its shards and its places in them.
  std::map<const StageDefinition*, std::multimap<std::string, TestRef>> m_places;
  std::map<std::pair<StageAndRunner, ProbeTime>, Result<std::shared_ptr<const SharedTerms>>> m_shared;
  std::map<std::pair<StageAndRunner, Form>, std::string> m_neighbours;
  std::map<std::pair<StageAndRunner, CtestTies::Reach>, std::string> m_tied;
  std::map<const StageDefinition*, bool> m_observed;
  std::map<const StageDefinition*, std::set<std::string>> m_replaced_steps;
  std::map<std::string, std::string> m_shared_keys;  // by the digest of the shared terms
};

}  // namespace proctor
