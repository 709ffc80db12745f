#include "report/output_stream.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace proctor {

OutputStream::OutputStream(int fd) : m_fd(fd) {
  struct stat status {};
  m_is_file = ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
  // A terminal may be ready for less than a pipe is.
  if (S_ISCHR(status.st_mode) && ::isatty(fd) == 1) {
    m_terminal = Descriptor(::open(("/proc/self/fd/" + std::to_string(fd)).c_str(),
                                   O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  }
}

bool OutputStream::is_writable(int timeout_ms) const {
  pollfd watched{fd(), POLLOUT};
  return m_is_file || ::poll(&watched, 1, timeout_ms) > 0;
}

bool OutputStream::drop_backlog() {
  m_text.clear();
  m_written = 0;
  return false;
}

bool OutputStream::write(std::string_view text) {
  m_text += text;
  while (backlog() > 0 && is_writable(0)) {
    // A pipe that is ready takes PIPE_BUF bytes without blocking.
    const ssize_t count =
        ::write(fd(), &m_text[m_written], m_is_file ? backlog() : std::min<size_t>(backlog(), PIPE_BUF));
    if (count < 0) {
      if (errno != EAGAIN && errno != EINTR) {
        return drop_backlog();
      }
      break;
    }
    m_written += static_cast<size_t>(count);
  }
  if (m_written >= backlog()) {
    m_text.erase(0, m_written);
    m_written = 0;
  }
  return true;
}

bool OutputStream::flush(const std::function<bool()>& give_up) {
  constexpr int k_patience_ms = 1000;
  while (backlog() > 0) {
    if (!is_writable(k_patience_ms) && give_up() && !is_writable(k_patience_ms)) {
      errno = EINTR;
      return drop_backlog();
    }
    if (!write("")) {
      return false;
    }
  }
  return true;
}

}  // namespace proctor
