#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/queue/run_comment.hpp"
#include "server/state/bot_store.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// Those that are running first, then the others in their turn.
void sort_into_queue(std::vector<BotRun>& open);
// The waiting runs that should start now, in order, each with its slot.
std::vector<BotRun> runs_to_start(std::vector<BotRun> open, int most_at_once);

// Every change of a run's state, together with the comment and the status that tell of it. Call these within
// one of the store's transactions, so that none of the three can happen without the others.
class RunQueue {
 public:
  RunQueue(const ServerConfig& config, BotStore& store) : m_config(config), m_store(store) {}

  // Gives the run its id, and supersedes its pull request's earlier runs.
  void admit(BotRun& run);
  void start(BotRun& run);
  void conclude(BotRun& run, const Conclusion& conclusion);
  // For a run whose process has gone before its verdict, and before any failure: a second try would hide
  // that.
  void requeue(BotRun& run, const RunRecord* record);

  // Of the thread's open runs, those that `affected` picks. `reason` is Markdown. Returns their ids.
  std::vector<RunId> call_off(const Thread& thread, StopKind kind, const std::string& reason,
                              const std::function<bool(const BotRun&)>& affected = nullptr);
  void pause_all();

  // A green status that no run gives.
  void validate(const Thread& thread, const Revision& revision, const std::string& description,
                const std::string& url);
  // A status that was earned against another target branch does not hold for this one.
  void withdraw_if_retargeted(const Thread& thread, const PullRequest& pull);

 private:
  void comment(const BotRun& run, const std::string& text);
  void claim_status(const BotRun& run);
  void set_status(const BotRun& run, CommitState state, const std::string& description);

  const ServerConfig& m_config;
  BotStore& m_store;
};

}  // namespace proctor
