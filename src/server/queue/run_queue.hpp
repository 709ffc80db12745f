#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/gate/gate_keeper.hpp"
#include "server/queue/run_comment.hpp"
#include "server/state/bot_store.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

Seconds gpu_time_of(const RunRecord& record);

// Returns the waiting runs that should start now, each with its slot. `open` is in the queue's order.
std::vector<BotRun> runs_to_start(std::vector<BotRun> open, int most_at_once);

// Changes a run's state, and sends the comment and the status that report the change. Call these functions
// inside a transaction of the store, so that all three happen or none.
class RunQueue {
 public:
  RunQueue(const ServerConfig& config, BotStore& store, const Clock& clock)
      : m_config(config), m_store(store), m_clock(clock), m_gate(config, store, clock) {}

  // Gives the run its id, and supersedes its pull request's earlier runs.
  void admit(BotRun& run, const std::optional<GatePlan>& gate = std::nullopt);
  void start(BotRun& run);
  void conclude(BotRun& run, const Conclusion& conclusion);
  // Queues a run again whose process ended before its verdict. Do not call it after a test has failed,
  // because a second try would hide the failure.
  void requeue(BotRun& run, const RunRecord* record);

  // Stops the thread's open runs, or only those that `affected` accepts, and returns their ids. `reason` is
  // Markdown.
  std::vector<RunId> stop_runs(const Thread& thread, StopKind kind, const std::string& reason,
                               const std::function<bool(const BotRun&)>& affected = nullptr);
  void pause_all();

  // Returns the running runs, and then the waiting ones in the order in which they will start.
  std::vector<BotRun> in_order() const;
  // Edits the comment of each waiting run whose place in the queue has changed.
  void update_places();

  // Sets `proctor/post-merge`, which nothing else touches, and `proctor` too if `also_gate` is true.
  void set_post_merge_status(CommitStatus status, bool also_gate);
  // Takes back the `proctor` that a branch's run has earned, if the commit is now proposed to another branch.
  void withdraw_branch_pass(const std::string& repository, const std::string& commit);

 private:
  void comment(const BotRun& run, const std::string& text);
  void claim_status(const BotRun& run);
  // For a pull request's run, the gate decides the status, and `state` and `description` only inform it.
  void set_status(const BotRun& run, CommitState state, const std::string& description);
  // A pass on one branch says nothing about the merge into another. Returns what to send in its place, if an
  // open pull request proposes the run's commit to another branch.
  std::optional<CommitStatus> untested_pull_status(const BotRun& run);
  void report_to_pull(BotRun& run, const Conclusion& conclusion);
  void queue_baselines(const BotRun& run, const Gate& gate);

  const ServerConfig& m_config;
  BotStore& m_store;
  const Clock& m_clock;
  GateKeeper m_gate;
};

}  // namespace proctor
