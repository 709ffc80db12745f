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
  // Stands for all the programs, libraries and test definitions in a CMake build folder, by their sizes and
  // times. The answer is kept until `forget_builds` is called.
  const std::string& of_build(const std::string& folder);
  void forget_builds() { m_builds.clear(); }

 private:
  std::map<std::string, std::string> m_digests;  // by device, inode, size and time of change
  std::map<std::string, std::string> m_builds;
};

}  // namespace proctor
