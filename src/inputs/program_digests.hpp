#pragma once

#include <map>
#include <string>

#include "process/process.hpp"

namespace proctor {

// Hashes the executables that tests start. A file is read again only after it has changed.
class ProgramDigests {
 public:
  // Empty if the command's program does not exist.
  std::string of(const Command& command);

 private:
  std::map<std::string, std::string> m_digests;  // by a file's identity, size and time of change
};

}  // namespace proctor
