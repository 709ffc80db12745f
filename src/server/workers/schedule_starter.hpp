#pragma once

#include <map>
#include <string>

#include "server/commands/bot.hpp"

namespace proctor {

// Queues the runs of schedules. The store holds the time up to which each schedule is dealt with, and that
// time moves in the transaction that queues the run. So a crash neither loses a run nor doubles one.
class ScheduleStarter {
 public:
  explicit ScheduleStarter(const Bot& bot) : m_bot(bot) {}

  void queue_due_runs();

 private:
  void queue_if_due(const Repository& repository, const Schedule& schedule);

  const Bot& m_bot;
  std::map<const Schedule*, Seconds> m_next_try;  // after git or the forge has failed
};

}  // namespace proctor
