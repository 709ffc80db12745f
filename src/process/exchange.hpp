#pragma once

// Files that an agent and its test leave for each other in the exchange folder. A test in a sandbox may be
// able to write to that folder, so no function here follows a link or waits on a pipe. The test may also run
// as another user, so any user can read the files.

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace proctor {

// Replaces whatever is at `path`. If `writable` is set, any user may also write to the file.
Result<> offer_file(const std::string& path, std::string_view content, bool writable);
// Reads the file and removes it. Returns an empty text unless it is a regular file.
std::string collect_file(const std::string& path);

// If `wanted` is set, folders and sockets get every permission for as long as this object exists. Changing
// the permissions afterwards would not be safe, because `chmod` follows links.
class OpenCreation {
 public:
  explicit OpenCreation(bool wanted);
  OpenCreation(const OpenCreation&) = delete;
  ~OpenCreation();

 private:
  unsigned m_mask;
};

}  // namespace proctor
