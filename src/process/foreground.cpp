#include "process/foreground.hpp"

#include <sys/wait.h>

#include <csignal>

#include "process/interrupts.hpp"

namespace proctor {

Result<ExitStatus> run_in_foreground(const Command& command) {
  catch_interrupts();
  return spawn(command, {.group = SpawnOptions::Group::ours}).map([](pid_t pid) {
    int status = 0;
    while (::waitpid(pid, &status, WNOHANG) == 0) {
      if (last_interrupt() != SIGINT) {
        ::kill(pid, SIGHUP);
      }
      ::usleep(50'000);
    }
    return ExitStatus::from_wait(status);
  });
}

}  // namespace proctor
