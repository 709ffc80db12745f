#pragma once

// Files that one machine appends lines to and another reads, over a shared file system. Each call opens the
// file anew, since NFS promises a reader only what was written and closed before its open.

#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"

namespace proctor {

// Create a file before another machine looks for it: NFS remembers for a while that a name is missing.
Result<> create_empty_file(const std::string& path);
Result<> append_line(const std::string& path, const std::string& line);

class LineReader {
 public:
  explicit LineReader(std::string path) : m_path(std::move(path)) {}

  // Returns the complete lines that were added since the last call. A line that its writer never finished is
  // never returned.
  std::vector<std::string> read();
  // Like `read`, but the longer the file has not grown, the more calls return without opening it.
  std::vector<std::string> read_with_backoff();
  // Call this when a line is expected soon.
  void reset_backoff() { m_last_growth = steady_now(); }

 private:
  std::string m_path;
  off_t m_offset = 0;
  Seconds m_last_growth = steady_now();
  Seconds m_last_read{};
};

}  // namespace proctor
