#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Takes events from the inbox and carries them out. Several threads may use one object at once.
class EventHandler {
 public:
  explicit EventHandler(const Bot& bot) : m_bot(bot) {}

  // Handles one event. Returns false if none is due.
  bool handle_next() const;

 private:
  const Bot& m_bot;
};

}  // namespace proctor
