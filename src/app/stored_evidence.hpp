#pragma once

#include <map>
#include <optional>
#include <string>

#include "git/git.hpp"
#include "process/process.hpp"
#include "schedule/executor.hpp"
#include "store/store.hpp"

namespace proctor {

// A test's key is a digest of the sources, its stage's and runner's definitions, the waivers that reach
// it, its floors, the GPUs' type and its executable. Outside git there are no keys.
class StoredEvidence final : public Evidence {
 public:
  StoredEvidence(const Plan& plan, const Inventory& inventory, std::string root, const SourceState& sources,
                 Store& store, const RunHeader& run);

  std::string key(TestRef ref) override;
  std::optional<RunId> proof(TestRef test) override;

 private:
  std::string fixed_digest(const PlannedStage& stage, const PlannedTest& test) const;
  std::vector<Command> programs_of(const PlannedStage& stage, const PlannedTest& test) const;
  std::string file_digest(const std::string& path);

  const Plan& m_plan;
  const Inventory& m_inventory;
  std::string m_root;
  std::string m_sources;
  Store& m_store;
  const RunHeader& m_run;
  std::map<std::string, std::string> m_digests;  // by a file's identity, size and times
  // For each test asked about: what cannot change during the run, and the programs that it starts.
  struct Known {
    std::string digest;
    std::vector<Command> programs;
  };
  std::map<const PlannedTest*, Known> m_known;
};

}  // namespace proctor
