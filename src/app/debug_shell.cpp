#include "app/debug_shell.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "agent/test_environment.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "executor/common/request_builder.hpp"

namespace proctor {
namespace {

// Returns the start of what a file, a socket or a pipe on standard input holds, and leaves it there.
std::string peek_at_input() {
  std::string text(4096, '\0');
  ssize_t count = ::pread(STDIN_FILENO, text.data(), text.size(), ::lseek(STDIN_FILENO, 0, SEEK_CUR));
  if (count < 0) {
    count = ::recv(STDIN_FILENO, text.data(), text.size(), MSG_PEEK | MSG_DONTWAIT);
  }
  if (std::array<int, 2> ends{}; count < 0 && ::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0) {
    const Descriptor copy(ends[0]);
    const Descriptor to_copy(ends[1]);
    if (::tee(STDIN_FILENO, to_copy.get(), text.size(), SPLICE_F_NONBLOCK) > 0) {
      count = ::read(copy.get(), text.data(), text.size());
    }
  }
  text.resize(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  return text;
}

}  // namespace

Result<> check_debug_input() {
  constexpr int k_patience_ms = 10'000;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
  if (::isatty(STDIN_FILENO) == 1 ||
      (TEMP_FAILURE_RETRY(::poll(&input, 1, k_patience_ms)) > 0 && !trim(peek_at_input()).empty())) {
    return {};
  }
  return fail(ErrorKind::invalid_input,
              "--debug opens a shell and runs no test, but standard input is no terminal and brings no "
              "commands; leave out --debug to run the tests, or use --detailed-log to see their output");
}

Result<ExitStatus> run_debug_shell(const Project& project, const Planning& planning,
                                   const ExecutorType& executor, bool high_priority,
                                   const std::function<void(const std::string&)>& say) {
  const PlannedStage& stage = *std::ranges::find(planning.plan.stages, false, &PlannedStage::only_needed);
  const Runner runner = stage.tests.empty() ? Runner{} : *stage.tests.front().runner;
  Command shell = base_command(project.root, *stage.definition, runner);
  const auto folders = lend_folders(shell, runner_variables(*stage.definition, runner));
  if (!folders) {
    return fail(folders.error());
  }
  const std::string program = environment_value("SHELL").value_or("");
  shell.words = {program.empty() ? "/bin/sh" : program};
  if (const auto& sandbox = planning.catalog->config.operator_settings.sandbox) {
    shell.sandbox = sandbox->command;
    shell.env.insert(sandbox->env.begin(), sandbox->env.end());
  }
  return executor.run_shell(
      {planning.plan, stage, planning.inventory, shell, high_priority, say, project.root, project.state});
}

}  // namespace proctor
