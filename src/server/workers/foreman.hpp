#pragma once

#include <sys/types.h>

#include <set>

#include "server/commands/bot.hpp"

namespace proctor {

// Starts the processes of waiting runs, and picks up after those that have died.
class Foreman {
 public:
  explicit Foreman(const Bot& bot) : m_bot(bot) {}

  // Returns how many runs have a process.
  size_t look(bool may_start);

 private:
  void start(const BotRun& chosen);
  void recover(const BotRun& lost);

  const Bot& m_bot;
  std::set<pid_t> m_children;
};

// Removes the workspaces that no run needs, and letters that are long delivered.
void tidy_up(const Bot& bot);

}  // namespace proctor
