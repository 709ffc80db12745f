#pragma once

#include <sys/types.h>

#include <set>
#include <utility>
#include <vector>

#include "base/descriptor.hpp"
#include "server/commands/bot.hpp"

namespace proctor {

// A run's process holds its slot's lock for as long as it lives. A process id would not do, because another
// process can get the same id.
Result<Descriptor> lock_slot(const ServerConfig& config, int slot, bool wait);

// Starts a process for each run whose turn has come, and recovers the runs whose processes have died.
class RunLauncher {
 public:
  explicit RunLauncher(const Bot& bot) : m_bot(bot) {}

  // Recovers runs and, if `may_start`, starts waiting ones. Returns how many runs were found with a live
  // process.
  size_t poll(bool may_start);

 private:
  void start(const BotRun& chosen);
  void update_places();
  void recover(const BotRun& lost);

  const Bot& m_bot;
  std::set<pid_t> m_children;
  std::vector<std::pair<RunId, RunState>> m_placed;  // the open runs when the places were last updated
};

// Removes the workspaces that no run needs, and the outbox messages that were delivered long ago.
void remove_expired(const Bot& bot);

}  // namespace proctor
