#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "schedule/packer.hpp"

namespace proctor {

// Holds units back until the units that they follow have closed.
class UnitGate {
 public:
  void hold(UnitId unit, const std::vector<UnitId>& until);
  // The unit will have no further attempt, and is no longer held.
  void close(UnitId unit);
  // True from `hold` until `take_released` has returned the unit.
  bool holds(UnitId unit) const { return m_open_counts.contains(unit); }
  // Returns the first unit that has nothing left to wait for.
  std::optional<UnitId> take_released();

 private:
  std::map<UnitId, size_t> m_open_counts;  // for each held unit, how many it still waits for
  std::map<UnitId, std::vector<UnitId>> m_followers;
  std::set<UnitId> m_released;
  std::set<UnitId> m_closed;
};

}  // namespace proctor
