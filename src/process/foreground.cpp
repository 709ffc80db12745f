#include "process/foreground.hpp"

#include <sys/wait.h>

#include <csignal>
#include <optional>

#include "base/clock.hpp"
#include "process/interrupts.hpp"

namespace proctor {

Result<ExitStatus> run_in_foreground(const Command& command) {
  catch_interrupts();
  return spawn(command, {.group = SpawnOptions::Group::ours}).map([](pid_t pid) {
    constexpr Seconds k_poll_interval{0.05};
    constexpr Seconds k_time_to_exit{2};
    Clock& clock = system_clock();
    std::optional<Seconds> kill_at;
    int status = 0;
    while (::waitpid(pid, &status, WNOHANG) == 0) {
      // An interactive shell ignores SIGTERM, and exits on SIGHUP. Under nohup it ignores both, and then has
      // to be killed.
      if (last_interrupt() != SIGINT && !hangup_is_ignored()) {
        ::kill(pid, SIGHUP);
      } else if (last_interrupt() != SIGINT && !kill_at) {
        ::kill(pid, SIGTERM);
        kill_at = clock.now() + k_time_to_exit;
      } else if (kill_at && clock.now() >= *kill_at) {
        ::kill(pid, SIGKILL);
      }
      clock.sleep(k_poll_interval);
    }
    return ExitStatus::from_wait(status);
  });
}

}  // namespace proctor
