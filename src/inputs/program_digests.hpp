#pragma once

#include <map>
#include <string>

#include "process/process.hpp"

namespace proctor {

// Hashes the executables that tests start. A file is read again only after it has changed.
class ProgramDigests {
 public:
  // Returns an empty text if the command's program does not exist.
  std::string of(const Command& command);

 private:
  std::map<std::string, std::string> m_digests;  // by device, inode, size and time of change
};

}  // namespace proctor
