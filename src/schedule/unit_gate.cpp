#include "schedule/unit_gate.hpp"

namespace proctor {

void UnitGate::hold(UnitId unit, const std::vector<UnitId>& until) {
  size_t& open = m_open_counts[unit];
  for (const UnitId other : until) {
    if (!m_closed.contains(other)) {
      m_followers[other].push_back(unit);
      ++open;
    }
  }
  if (open == 0) {
    m_released.insert(unit);
  }
}

void UnitGate::close(UnitId unit) {
  m_closed.insert(unit);
  m_open_counts.erase(unit);
  m_released.erase(unit);
  const auto followers = m_followers.extract(unit);
  if (!followers) {
    return;
  }
  for (const UnitId follower : followers.mapped()) {
    if (const auto open = m_open_counts.find(follower); open != m_open_counts.end() && --open->second == 0) {
      m_released.insert(follower);
    }
  }
}

std::optional<UnitId> UnitGate::take_released() {
  if (m_released.empty()) {
    return std::nullopt;
  }
  const UnitId unit = m_released.extract(m_released.begin()).value();
  m_open_counts.erase(unit);
  return unit;
}

}  // namespace proctor
