#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "evidence/test_inputs.hpp"
#include "plan/plan.hpp"

namespace proctor {

// Works out the fingerprints of a plan's tests.
class Fingerprinter {
 public:
  struct Taken {
    Fingerprint fingerprint;
    ProgramTerms programs;
    // If a flag has narrowed or altered the test, these are the fingerprints that its entry has in a full
    // run. A failure of either ends the reuse of the other's passes.
    std::vector<std::string> of_entry;
  };

  Fingerprinter(const Plan& plan, const Inventory& inventory, TestInputs& inputs)
      : m_plan(plan), m_inventory(inventory), m_inputs(inputs) {}

  // The test's fingerprint at this moment, or the doubt. The stage's probes must have answered for `time`.
  Result<Taken> take(TestRef ref, ProbeTime time);
  // Names the test in every run, whatever its fingerprint and its shard are.
  std::string subject(TestRef ref) const;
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
};

}  // namespace proctor
