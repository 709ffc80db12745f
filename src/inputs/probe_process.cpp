#include "inputs/probe_process.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_probe_bytes = size_t{16} << 20U;

// Leaves the process unreaped, so that its id, which is also its group's, cannot be given to another.
std::optional<ExitStatus> peek_status(pid_t pid) {
  siginfo_t info{};
  if (::waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0) {
    return std::nullopt;
  }
  return info.si_code == CLD_EXITED ? ExitStatus{.code = info.si_status}
                                    : ExitStatus{.signal = info.si_status};
}

std::string last_words(const Captured& captured) {
  const auto printed = lines(trim(trim(captured.out).empty() ? captured.err : captured.out));
  return printed.empty() ? "" : ": " + abridged(printable_line(printed.back()), 200);
}

}  // namespace

ProbeProcess::ProbeProcess(const Result<Command>& command, Seconds timeout)
    : m_timeout(timeout), m_deadline(steady_now() + timeout) {
  auto out = make_pipe();
  auto err = out ? make_pipe() : fail(out.error());
  const auto pid = err.and_then([&](const Pipe&) { return command; }).and_then([&](const Command& probe) {
    return spawn(probe,
                 {.descriptors = {{out->write.get(), STDOUT_FILENO}, {err->write.get(), STDERR_FILENO}}});
  });
  if (!pid) {
    m_outcome = fail(pid.error().kind, "did not run: " + pid.error().message);
    return;
  }
  m_pid = *pid;
  m_out = std::move(out->read);
  m_err = std::move(err->read);
}

void ProbeProcess::read_output() {
  for (const auto& [pipe, text] : {std::pair{&m_out, &m_captured.out}, {&m_err, &m_captured.err}}) {
    for (size_t before = std::string::npos;
         *pipe && text->size() != before && text->size() <= k_most_probe_bytes;) {
      before = text->size();
      if (!read_available(pipe->get(), *text)) {
        pipe->reset();
      }
    }
  }
}

const std::optional<Result<std::string>>& ProbeProcess::outcome(Seconds patience) {
  const Seconds until = steady_now() + patience;
  while (!m_outcome) {
    m_captured.status = peek_status(m_pid);
    read_output();
    if (m_captured.out.size() + m_captured.err.size() > k_most_probe_bytes) {
      m_outcome = fail(ErrorKind::unavailable, "printed more than 16 MiB");
    } else if (m_captured.succeeded()) {
      m_outcome = std::move(m_captured.out);
    } else if (m_captured.status) {
      m_outcome = fail(ErrorKind::unavailable,
                       fmt::format("ended with {}{}", to_string(*m_captured.status), last_words(m_captured)));
    } else if (steady_now() >= m_deadline) {
      m_outcome = fail(ErrorKind::unavailable, "did not end within " + format_duration(m_timeout));
    } else if (steady_now() >= until) {
      return m_outcome;
    } else {
      std::array<pollfd, 2> pipes{{{m_out.get(), POLLIN, 0}, {m_err.get(), POLLIN, 0}}};
      ::poll(pipes.data(), pipes.size(), m_out ? 10 : 1);
    }
  }
  stop();
  return m_outcome;
}

// SIGTERM comes first, so that a program that waits in a cluster's queue can withdraw its request.
void ProbeProcess::stop() {
  if (m_pid == 0) {
    return;
  }
  for (const int signal : {SIGTERM, SIGKILL}) {
    ::kill(-m_pid, signal);
    for (const Seconds until = steady_now() + Seconds(2); !peek_status(m_pid) && steady_now() < until;) {
      ::usleep(1000);
    }
  }
  ::waitpid(std::exchange(m_pid, 0), nullptr, WNOHANG);
  m_out.reset();
  m_err.reset();
}

}  // namespace proctor
