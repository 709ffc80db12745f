#include "agent/supervisor.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "agent/report_mask.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "process/process_tree.hpp"
#include "process/secret_variables.hpp"

namespace proctor {
namespace {

// A child that exits within this time is no leak. An example is a `tee` that is still writing its input.
constexpr Seconds k_leak_grace{0.2};
// The time between SIGTERM and SIGKILL. The shorter one applies when the controller is gone.
constexpr Seconds k_terminate_grace{2};
constexpr Seconds k_orphaned_grace{0.3};
constexpr Seconds k_kill_timeout{10};
constexpr size_t k_most_leaks_named = 16;

}  // namespace

Supervisor::~Supervisor() {
  if (m_keeps_processes) {
    m_spared.clear();
    kill_all();
  }
}

void Supervisor::poll_once(Seconds longest, Channel* channel) {
  std::array<pollfd, 4> watched{{{m_output.get(), POLLIN},
                                 {m_signals.get(), POLLIN},
                                 {m_controller.fd(), POLLIN},
                                 {channel != nullptr ? channel->fd() : -1, POLLIN}}};
  if (::poll(watched.data(), watched.size(), poll_timeout(longest)) <= 0) {
    return;
  }
  if (watched[0].revents != 0) {
    copy_output();
  }
  if (signalfd_siginfo signal{};
      watched[1].revents != 0 && ::read(m_signals.get(), &signal, sizeof signal) > 0) {
    if (signal.ssi_signo == SIGCHLD) {
      reap();
    } else {
      m_controller.close();
    }
  }
  if (watched[2].revents != 0 && !m_controller.closed()) {
    m_controller.receive();
  }
  if (watched[3].revents != 0) {
    channel->receive();
  }
}

std::optional<AgentRequest> Supervisor::next_request() {
  // A test elsewhere may end a kept process, and wait until it is gone.
  while (!m_spared.empty() && !m_controller.has_line() && !m_controller.closed()) {
    poll_once(k_kill_timeout, nullptr);
  }
  // The controller usually answers within this time. To wake an idle core takes longer than a quick test
  // runs, so the agent sleeps only afterwards.
  constexpr Seconds k_usual_answer{0.0005};
  const Seconds sleep_at = steady_now() + k_usual_answer;
  while (!m_controller.has_line() && !m_controller.closed()) {
    std::array<pollfd, 1> watched{{{m_controller.fd(), POLLIN}}};
    if (::poll(watched.data(), watched.size(), steady_now() < sleep_at ? 0 : -1) == 0) {
      std::this_thread::yield();
    } else {
      m_controller.receive();
    }
  }
  const auto line = m_controller.take_line();
  return line ? decode_request(*line) : std::nullopt;
}

std::optional<TestRequest> Supervisor::ask_for_next_test(const std::vector<std::vector<std::string>>& parts,
                                                         const std::vector<GpuDemand>& demands) {
  AttemptReport listed{.parts = parts};
  if (!parts.empty()) {
    mask_report(listed, m_request, m_log.mask());
  }
  m_controller.send(encode(AgentReply(WantsNext{std::move(listed.parts), demands})));
  auto message = next_request();
  auto* next = message ? std::get_if<NextTest>(&*message) : nullptr;
  m_cancelled = m_cancelled || next == nullptr;
  m_last_output = steady_now();
  if (next == nullptr || !next->test) {
    return std::nullopt;
  }
  // The test shares this process, and so its secrets.
  m_announced = next->test;
  return with_real_case_ids(std::move(*next->test), m_log.mask());
}

Result<> Supervisor::begin_attempt(const TestRequest& request) {
  // Looking for secrets takes as long as starting a small test, so the last mask is kept if it still fits.
  const bool mask_fits = !m_request.log.empty() && request.command.env == m_request.command.env &&
                         request.secret_names == m_request.secret_names;
  SecretMask mask =
      mask_fits ? m_log.take_mask() : SecretMask(visible_secrets(request.command.env, request.secret_names));
  m_request = request;
  m_log = AttemptLog();
  m_log.set_mask(std::move(mask));
  m_artifacts.begin_attempt(artifact_folder(request.log));
  m_cancelled = false;
  m_killed = false;
  m_artifacts_finished = false;
  m_leaks.clear();
  m_last_output = steady_now();
  return m_log.open(request.log);
}

void Supervisor::set_time_limit(Seconds limit, Seconds left) {
  m_request.timeout = limit;
  if (m_request.role != RankRole::none) {
    m_controller.send(encode(AgentReply(TimeLeft{left})));
  }
}

void Supervisor::keep_artifacts(const std::string& folder, bool may_move) {
  if (const auto kept = folder.empty() ? Result<>{} : m_artifacts.keep(folder, m_log.mask(), may_move);
      !kept) {
    m_log.note(kept.error().message);
  }
}

void Supervisor::keep_artifacts(const std::string& folder) {
  m_artifacts.begin_process();
  keep_artifacts(folder, true);
}

std::vector<std::string> Supervisor::finish_artifacts() {
  if (std::exchange(m_artifacts_finished, true)) {
    return m_artifacts.names();
  }
  if (m_environment.may_have_output()) {
    keep_artifacts(m_environment.output_folder(), false);
  }
  if (m_artifacts.count() > ArtifactKeeper::k_most_listed) {
    m_log.note(fmt::format("{} artifacts are kept in {}, but reports list only {}", m_artifacts.count(),
                           artifact_folder(m_request.log), ArtifactKeeper::k_most_listed));
  }
  return m_artifacts.names();
}

Result<> Supervisor::start(const Command& command, std::vector<std::pair<int, int>> extra) {
  m_artifacts.begin_process();
  return m_environment.prepare(command, m_request).and_then([&](Command&& prepared) {
    m_sandbox_shell.reset();
    if (!prepared.sandbox.empty() && !m_request.hang.diagnostic.empty()) {
      if (auto shell = SandboxShell::add_to(prepared, m_request.exchange_folder())) {
        m_sandbox_shell = std::move(*shell);
      } else {
        m_log.note("a hang diagnostic may not see this test: " + shell.error().message);
      }
    }
    return start_plain(prepared, std::move(extra));
  });
}

Result<> Supervisor::start_plain(const Command& command, std::vector<std::pair<int, int>> extra) {
  auto output = make_pipe();
  if (!output) {
    return fail(output.error());
  }
  extra.insert(extra.begin(), {{output->write.get(), STDOUT_FILENO}, {output->write.get(), STDERR_FILENO}});
  const auto pid = spawn(command, {.descriptors = std::move(extra)});
  if (!pid) {
    return fail(pid.error());
  }
  m_pid = *pid;
  m_status.reset();
  m_output = std::move(output->read);
  m_last_output = steady_now();
  return {};
}

bool Supervisor::copy_output() {
  std::string bytes;
  if (m_output && !read_available(m_output.get(), bytes)) {
    m_output.reset();
  }
  if (!bytes.empty()) {
    if (m_observer) {
      m_observer(bytes);
    }
    m_log.write_output(bytes);
    m_last_output = steady_now();
  }
  echo_output(bytes.empty());
  return !bytes.empty();
}

// While output keeps coming, only whole lines are sent, so that the lines of different tests do not mix.
void Supervisor::echo_output(bool with_partial_line) {
  constexpr size_t k_longest_line = 65536;
  const std::string output = m_log.take_output();
  if (!m_request.echo) {
    return;
  }
  m_unechoed += output;
  // What the log holds back belongs to the last line, which must not be sent in two parts.
  const bool flush = (with_partial_line && !m_log.holds_output()) || m_unechoed.size() > k_longest_line;
  if (const size_t end = flush ? m_unechoed.size() : m_unechoed.rfind('\n') + 1; end > 0) {
    m_controller.send(encode(AgentReply(TestOutput{m_unechoed.substr(0, end)})));
    m_unechoed.erase(0, end);
  }
}

void Supervisor::flush_output() {
  m_log.flush_output();
  echo_output(true);
}

// The number of reads is limited, because a process may still be writing.
void Supervisor::drain_output() {
  for (int reads = 0; reads < 32 && copy_output(); ++reads) {
  }
}

bool Supervisor::reap() {
  int status = 0;
  pid_t pid = 0;
  while ((pid = ::waitpid(-1, &status, WNOHANG)) > 0) {
    if (pid == m_pid) {
      m_status = ExitStatus::from_wait(status);
      if (m_sandbox_shell) {
        m_sandbox_shell->dismiss();
      }
    }
    m_spared.erase(pid);
  }
  return pid == 0;
}

Supervisor::Wake Supervisor::wait(Seconds deadline, Channel* channel) {
  while (true) {
    if (m_status && channel != nullptr && !channel->closed()) {
      channel->receive();  // the process may have sent a line just before it ended
    }
    if (channel != nullptr && channel->has_line()) {
      drain_output();
      m_last_output = steady_now();
      return Wake::message;
    }
    if (m_status) {
      return Wake::exited;
    }
    // While a test runs, the only message that the controller sends is to cancel it.
    m_cancelled = m_cancelled || m_controller.take_line() || m_controller.closed();
    const Seconds now = steady_now();
    const Seconds silent_at = m_request.hang.silence ? m_last_output + *m_request.hang.silence : deadline;
    if (m_cancelled || now >= std::min(deadline, silent_at)) {
      return m_cancelled ? Wake::cancelled : now >= deadline ? Wake::timeout : Wake::silence;
    }
    poll_once(std::min(deadline, silent_at) - now, channel);
  }
}

void Supervisor::pause(Seconds duration) {
  const Seconds deadline = steady_now() + duration;
  while (!m_cancelled && steady_now() < deadline) {
    poll_once(deadline - steady_now(), nullptr);
    m_cancelled = m_controller.take_line() || m_controller.closed();
  }
}

bool Supervisor::wait_for_children(Seconds longest) {
  const Seconds deadline = steady_now() + longest;
  while (reap() && (m_spared.empty() || !descendants(m_spared).empty())) {
    if (steady_now() >= deadline) {
      return false;
    }
    poll_once(std::min(deadline - steady_now(), Seconds(0.05)), nullptr);
  }
  return true;
}

// The wait gives a daemon the time to fork again, so that the process which stays is the one that is kept.
void Supervisor::keep_descendants() {
  if (wait_for_children(k_leak_grace)) {
    return;
  }
  for (const pid_t pid : descendants(m_spared)) {
    m_log.note("kept running for later tests: " + describe_process(pid, m_log.mask()));
    m_spared.insert(pid);
    m_keeps_processes = true;
    m_observation.note_kept_process();
  }
}

void Supervisor::kill_all() {
  m_killed = true;
  const auto signal_all = [&](int signal) {
    for (const pid_t pid : descendants(m_spared)) {
      ::kill(pid, signal);
    }
  };
  signal_all(SIGTERM);
  signal_all(SIGCONT);
  bool gone = wait_for_children(m_controller.closed() ? k_orphaned_grace : k_terminate_grace);
  // The signal is repeated, because the processes may be forking.
  for (const Seconds deadline = steady_now() + k_kill_timeout; !gone && steady_now() < deadline;) {
    if (!m_status) {
      ::kill(-m_pid, SIGKILL);
    }
    signal_all(SIGKILL);
    gone = wait_for_children(Seconds(0.05));
  }
  for (const pid_t pid : gone ? std::vector<pid_t>{} : descendants(m_spared)) {
    add_leak(describe_process(pid, m_log.mask()) + ", which cannot be killed");
    m_observation.note_kept_process();
    m_spared.insert(pid);
  }
}

void Supervisor::diagnose() {
  Command command = m_request.command;
  command.words = m_request.hang.diagnostic;
  if (!m_sandbox_shell) {
    for (std::string& word : command.words) {
      word = replace_all(word, "{pid}", std::to_string(m_pid));
    }
    command.env["PROCTOR_PID"] = std::to_string(m_pid);
  }
  m_log.note("diagnostic: " + quote_words(command.words));
  const Seconds timeout = m_request.hang.diagnostic_timeout;
  const auto captured = m_sandbox_shell ? m_sandbox_shell->run(command, timeout, cancel_fd())
                                        : capture(command, timeout, cancel_fd());
  m_log.write(captured ? captured->out + captured->err : "");
  if (!captured || !captured->status) {
    m_log.note(captured ? "the diagnostic was stopped before it finished" : captured.error().message);
  }
}

void Supervisor::add_leak(const std::string& what) {
  if (m_leaks.size() < k_most_leaks_named) {
    m_leaks.push_back(what);
    m_log.note("left running: " + what);
  }
}

void Supervisor::close_process() {
  drain_output();
  flush_output();
  m_output.reset();
  m_sandbox_shell.reset();
  keep_artifacts(m_environment.end_process(!m_spared.empty()).path(), m_request.command.sandbox.empty());
}

std::string Supervisor::end_process(Wake why) {
  if (why == Wake::exited) {
    if (!wait_for_children(k_leak_grace)) {
      std::ranges::for_each(descendants(m_spared),
                            [&](pid_t pid) { add_leak(describe_process(pid, m_log.mask())); });
      kill_all();
    }
    close_process();
    return to_string(status());
  }
  std::string reason = why == Wake::timeout ? "timed out after " + format_duration(m_request.timeout)
                       : why == Wake::silence
                           ? "printed nothing for " + format_duration(*m_request.hang.silence)
                           : "cancelled";
  drain_output();
  if (why != Wake::cancelled) {
    m_log.note(reason);
    if (!m_request.hang.diagnostic.empty()) {
      m_observation.run_unobserved([&] { diagnose(); });  // it may need sudo to attach
    }
    for (const pid_t pid : descendants(m_spared)) {
      if (::getpgid(pid) != m_pid && m_request.ranks.launcher.empty()) {
        add_leak(describe_process(pid, m_log.mask()));
      }
    }
  }
  kill_all();
  close_process();
  return reason;
}

}  // namespace proctor
