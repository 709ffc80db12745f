#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <exception>
#include <new>

#include "app/internal_programs.hpp"
#include "cli/command_line.hpp"
#include "cli/common/output.hpp"
#include "server/service.hpp"

namespace proctor {
namespace {

// If a standard stream were closed, a log or the store would get its descriptor number. If SIGCHLD were
// ignored, the kernel would discard the exit status of every child.
void reset_inherited_state() {
  for (int fd = 0; fd <= 2; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) {
      ::open("/dev/null", O_RDWR);
    }
  }
  std::signal(SIGCHLD, SIG_DFL);
}

}  // namespace
}  // namespace proctor

int main(int argc, char** argv) {
  using namespace proctor;
  try {
    reset_inherited_state();
    const std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
    if (const auto code = run_internal_program(arguments)) {
      return *code;
    }
    if (const auto code = run_as_bot_process(arguments)) {
      return *code;
    }
    return static_cast<int>(
        run_command_line(argc > 0 ? argv[0] : "proctor", "proctor " PROCTOR_VERSION, arguments));
  } catch (const std::bad_alloc&) {
    print_error("out of memory; raise the limit ('ulimit -v'), or select fewer tests");
    return static_cast<int>(ExitCode::incomplete);
  } catch (const std::exception& error) {
    print_error(std::string("internal fault: ") + error.what());
    return static_cast<int>(ExitCode::incomplete);
  }
}
