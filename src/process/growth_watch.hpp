#pragma once

#include <map>
#include <set>
#include <string>

#include "base/descriptor.hpp"

namespace proctor {

// Lets `poll` wait for writes to files. It sees only those that are made on this machine.
class GrowthWatch {
 public:
  GrowthWatch();

  // The file must exist.
  void add(const std::string& path);
  // False if the system could not watch one of the files.
  bool is_complete() const { return m_is_complete; }
  int fd() const { return m_events.get(); }
  // The files that have been written since the last call.
  std::set<std::string> take_grown();

 private:
  Descriptor m_events;
  std::map<int, std::string> m_paths;
  bool m_is_complete = true;
};

}  // namespace proctor
