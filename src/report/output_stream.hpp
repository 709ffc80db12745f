#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace proctor {

// Writes to standard output or standard error without being held up by their reader. It leaves the
// descriptor's flags alone, because other processes share them.
class OutputStream {
 public:
  explicit OutputStream(int fd);

  // Writes as much as the reader takes at once, and keeps the rest for later calls. Returns false, with errno
  // set, if writing fails. What was kept is then dropped.
  bool write(std::string_view text);
  // Waits until all is written. If the reader takes nothing for two seconds and `give_up` returns true, this
  // fails with EINTR.
  bool flush(const std::function<bool()>& give_up);

  // The number of bytes that are kept.
  size_t backlog() const { return m_text.size() - m_written; }

 private:
  int fd() const { return m_terminal ? m_terminal.get() : m_fd; }
  bool is_writable(int timeout_ms) const;
  bool drop_backlog();

  int m_fd;
  bool m_is_file = false;
  Descriptor m_terminal;  // the same terminal, opened so that it does not block
  std::string m_text;
  size_t m_written = 0;
};

}  // namespace proctor
