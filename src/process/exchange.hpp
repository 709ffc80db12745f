#pragma once

// The folder in which an agent and its test leave files for each other. A jailed test may be able to write
// there, so nothing here follows a link or waits on a pipe, and all that is made is open to any user.

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace proctor {

// Takes the place of whatever has that name.
Result<> offer_file(const std::string& path, std::string_view content, bool writable);
// Empty unless it is a plain file. It is then removed.
std::string collect_file(const std::string& path);

// While this lives, a new folder or socket has every permission. To change them afterwards would follow a
// link.
class OpenCreation {
 public:
  explicit OpenCreation(bool wanted);
  OpenCreation(const OpenCreation&) = delete;
  ~OpenCreation();

 private:
  unsigned m_mask;
};

}  // namespace proctor
