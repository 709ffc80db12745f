#include "executor/kubernetes/pod_watchdog.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/shell_words.hpp"
#include "executor/kubernetes/pod_manifest.hpp"

namespace proctor {

Result<PodWatchdog> PodWatchdog::start(const Kubectl& kubectl, const std::string& controller) {
  constexpr int k_pipe_fd = 3;
  // The second deletion catches a pod whose creation was under way, and those on a lost node. It is repeated
  // for a while if Kubernetes does not answer.
  constexpr const char* k_script =
      "trap '' HUP INT TERM; read -r line <&3; {}; "
      "for pause in 10 20 30 60; do sleep $pause; {} && exit; [ $? != 127 ] || exit; done";
  const auto deletion = [&](Deletion how) {
    Command command = kubectl.delete_pods({label_selector(k_controller_label, controller)}, how);
    command.words.front() = find_program(command).value_or(command.words.front());
    return quote_words(command.words);
  };
  auto pipe = make_pipe();
  if (!pipe) {
    return fail(pipe.error());
  }
  ::fcntl(pipe->read.get(), F_SETFL, 0);
  // Whoever reads the controller's output must not have to wait for the watchdog.
  const Descriptor nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  const Command command{
      .words = {"/bin/sh", "-c",
                fmt::format(k_script, deletion(Deletion::confirmed), deletion(Deletion::forced))},
      .env = kubectl_variables()};
  return spawn(command, {.descriptors = {{nowhere.get(), STDOUT_FILENO},
                                         {nowhere.get(), STDERR_FILENO},
                                         {pipe->read.get(), k_pipe_fd}}})
      .map([&](pid_t pid) { return PodWatchdog(pid, std::move(pipe->write)); });
}

// The signal is sent only to a child that has not been reaped, whose id is therefore still its own.
void PodWatchdog::dismiss() {
  if (::waitpid(m_pid, nullptr, WNOHANG) == 0) {
    ::kill(m_pid, SIGKILL);
    ::waitpid(m_pid, nullptr, 0);
  }
  m_pipe.reset();
}

}  // namespace proctor
