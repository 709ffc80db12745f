#include "executor/remote/link_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {

// The process gets a session of its own, so that the terminal's Ctrl-C leaves the connection over which the
// tests are cancelled.
Result<std::unique_ptr<LinkProcess>> LinkProcess::start(const Command& command) {
  auto input = make_pipe();
  auto output = make_pipe();
  auto errors = make_pipe();
  if (!input || !output || !errors) {
    return fail((!input ? input : !output ? output : errors).error());
  }
  ::fcntl(input->read.get(), F_SETFL, 0);
  return spawn(command, {SpawnOptions::Group::own_session,
                         {{input->read.get(), STDIN_FILENO},
                          {output->write.get(), STDOUT_FILENO},
                          {errors->write.get(), STDERR_FILENO}}})
      .map([&](pid_t pid) {
        return std::make_unique<LinkProcess>(command.words.front(), pid, std::move(errors->read),
                                             Connection(std::move(output->read), std::move(input->write)));
      });
}

LinkProcess::LinkProcess(std::string name, pid_t pid, Descriptor errors, Connection connection)
    : m_name(std::move(name)), m_pid(pid), m_errors(std::move(errors)), m_connection(std::move(connection)) {}

LinkProcess::~LinkProcess() {
  ::kill(-m_pid, SIGKILL);
  ::waitpid(m_pid, nullptr, 0);
}

void LinkProcess::read_errors() {
  constexpr size_t k_kept_bytes = 600;
  if (!read_available(m_errors.get(), m_error_text)) {
    m_errors.reset();
  }
  m_error_text.erase(0, m_error_text.size() - std::min(m_error_text.size(), k_kept_bytes));
}

void LinkProcess::wait(int wakeup_fd) {
  const auto [input, output] = m_connection.waited_for();
  std::array<pollfd, 4> waited{input, output, {wakeup_fd, POLLIN, 0}, {m_errors.get(), POLLIN, 0}};
  ::poll(waited.data(), waited.size(), poll_timeout(Connection::k_heartbeat / 2));
  if (waited.back().revents != 0) {
    read_errors();
  }
}

std::string LinkProcess::explain_end() {
  const Seconds deadline = steady_now() + Seconds(0.2);
  for (pollfd errors{m_errors.get(), POLLIN, 0};
       m_errors && steady_now() < deadline &&
       ::poll(&errors, 1, poll_timeout(deadline - steady_now())) > 0;) {
    read_errors();
  }
  const std::string words = printable_line(trim(m_error_text));
  return fmt::format("the connection through {} has ended{}{}", m_name, words.empty() ? "" : ": ", words);
}

}  // namespace proctor
