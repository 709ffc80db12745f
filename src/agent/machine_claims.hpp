#pragma once

// Numbers that no two agents on one machine hold at the same time. A claim is a name in the kernel's abstract
// socket namespace, so it needs no shared folder, and it ends when its agent dies.

#include <string>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace proctor {

class SlotClaim {
 public:
  // The lowest number that no other agent of this run holds. It stays the same until this object is
  // destroyed.
  Result<int> number(const std::string& run);

 private:
  Descriptor m_claim;
  int m_number = 0;
};

class PortClaim {
 public:
  // A TCP port that nothing uses now, and that no other agent hands out until the next call.
  Result<int> free_port();

 private:
  Descriptor m_claim;
  int m_port = 0;
};

}  // namespace proctor
