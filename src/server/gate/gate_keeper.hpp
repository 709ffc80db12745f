#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "evidence/gate/gate_plan.hpp"
#include "server/gate/gate_view.hpp"
#include "server/state/bot_store.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

PullContent pull_content(const BotRun& run);
// Returns the run that `--reuse-test NAME` means, if the pull request has started it.
std::optional<RunId> find_run_to_reuse(BotStore& store, const Thread& thread, const std::string& name);

struct GateOverride {
  std::string description;
  std::string url;
  bool is_skip = false;
};

// The fingerprints on which a test has failed.
struct FailedFingerprints {
  std::set<std::string> fingerprints;
  // True if a branch's run has shown that reuse misses failures of the test. No observation of it then holds.
  bool distrusts_observations = false;
};

// Keeps the status `proctor` of pull requests' heads equal to `decide_gate` of what the store holds. No other
// code sets that status for a pull request. Call the functions that write inside a transaction of the store.
class GateKeeper {
 public:
  GateKeeper(const ServerConfig& config, BotStore& store, const Clock& clock)
      : m_config(config), m_store(store), m_clock(clock) {}

  // The run need not have been admitted.
  GateQuery query_for(const BotRun& run) const;
  // Returns nothing if no command has given the head a status.
  std::optional<GateView> view(const std::string& repository, const std::string& head) const;

  // These follow a pull request's run from its command to its end. Only `publish` sends anything.
  void admit(const BotRun& run);
  // True if this is the last run that was admitted to its head's gate.
  bool follows(const BotRun& run) { return gate_of(run).has_value(); }
  // Stores the requirements, and takes back the reuse that no longer holds. The run's own checkout has the
  // last word.
  void require(const BotRun& run, const GatePlan& plan);
  // Stores what results from other trees prove. Call it only as the run ends, and not if it was stopped.
  void add_reuse(const BotRun& run, const std::vector<TestEvidence>& reusable);
  // `description` says that the run was cancelled or is incomplete, in plain text.
  void note_stop(const BotRun& run, const std::string& description);
  // From now on, the comment is edited whenever the gate changes. Returns false if another run has taken
  // over.
  bool keep_comment(const BotRun& run, const CommitGate::Comment& comment);

  // Call this when the entry has failed in any run. It publishes the green statuses that may rest on the
  // reuse of these fingerprints, and returns the other heads that have reused one.
  std::set<std::string> end_reuse(const BotRun& run, const TestKey& entry, FailedFingerprints failed);
  // Also publishes the statuses that this may change.
  void add_target_results(const std::string& repository, const std::string& commit,
                          const std::vector<TargetResult>& results);

  // For `skip` and `reuse-pipeline`. The override holds until the next full run or retry.
  void override_status(const Thread& thread, const Revision& revision, const GateOverride& given);
  // Notes the pull request's head, and withdraws a status that was earned against another target branch.
  void follow(const Thread& thread, const PullRequest& pull);
  // Lets a run of a branch set the commit's status. Returns false if an open pull request's gate has it.
  bool give_up_status(const std::string& repository, const std::string& commit);

  // Sends the head's status, and those of the pull requests and merge groups that its failures reach.
  void publish(const std::string& repository, const std::string& head);

 private:
  std::optional<CommitGate> gate_of(const BotRun& run);
  void publish_one(const std::string& repository, const std::string& head);
  void save(const BotRun& run, const CommitGate& gate);

  const ServerConfig& m_config;
  BotStore& m_store;
  const Clock& m_clock;
};

}  // namespace proctor
