#pragma once

#include <deque>
#include <optional>

#include "base/time.hpp"
#include "server/state/outbox_message.hpp"

namespace proctor {

// Counts the writes of the last hour, and keeps a part of the limit for the more urgent ones.
class WriteBudget {
 public:
  explicit WriteBudget(std::optional<int> per_hour) : m_per_hour(per_hour) {}

  bool allows(Urgency urgency, Seconds now);
  void spend(Seconds now);

 private:
  std::optional<int> m_per_hour;
  std::deque<Seconds> m_writes;
};

}  // namespace proctor
