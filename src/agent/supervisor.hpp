#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/attempt_log.hpp"
#include "agent/protocol.hpp"
#include "process/channel.hpp"

namespace proctor {

// An agent's hold on one test process at a time: copies its output to the attempt's log, watches its
// limits and the controller, and ends all that it leaves behind. There is one in a process, and it reaps
// every child of that process.
class Supervisor {
 public:
  enum class Wake { exited, message, timeout, silence, cancelled };

  explicit Supervisor(Channel& controller);

  // Nothing when the controller is gone.
  std::optional<AgentRequest> next_order();
  // Nothing when the worker should end.
  std::optional<TestRequest> ask_for_next_job();

  Result<> begin_attempt(const TestRequest& job);
  AttemptLog& log() { return m_log; }
  bool cancelled() const { return m_cancelled; }
  // Becomes readable when the attempt is cancelled.
  int cancel_fd() const { return m_controller.fd(); }

  // `extra` is passed on to the process.
  Result<> start(const Command& command, std::vector<std::pair<int, int>> extra = {});
  // With `message`, a line is waiting in `channel`, and all earlier output is in the log.
  Wake wait(Seconds deadline, Channel* channel = nullptr);
  // After a hang, runs the diagnostic. Then ends the process and whatever it started, noting what had
  // outlived it. Returns what ended it, in words.
  std::string end_process(Wake why);
  ExitStatus status() const { return m_status.value_or(ExitStatus{}); }

  // Since the attempt began.
  const std::vector<std::string>& leaks() const { return m_leaks; }
  void add_leak(const std::string& what);
  bool killed_something() const { return m_killed; }

  // Waits, unless cancelled.
  void pause(Seconds duration);

 private:
  void poll_once(Seconds longest, Channel* channel);
  bool pump();
  void drain();
  bool reap();
  bool childless_within(Seconds longest);
  void kill_all();
  void diagnose();

  Channel& m_controller;
  Descriptor m_signals;
  TestRequest m_job;
  AttemptLog m_log;
  std::string m_unechoed;
  pid_t m_pid = 0;
  Descriptor m_output;
  std::optional<ExitStatus> m_status;
  Seconds m_last_output{};
  bool m_cancelled = false;
  bool m_killed = false;
  std::vector<std::string> m_leaks;
  std::set<pid_t> m_unkillable;
};

}  // namespace proctor
