#include "process/inherited_state.hpp"

#include <fcntl.h>

#include <csignal>

namespace proctor {

void reset_inherited_state() {
  for (int fd = 0; fd <= 2; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) {
      ::open("/dev/null", O_RDWR);
    }
  }
  std::signal(SIGCHLD, SIG_DFL);
}

}  // namespace proctor
