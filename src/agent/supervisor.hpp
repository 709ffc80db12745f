#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "agent/artifacts.hpp"
#include "agent/attempt_log.hpp"
#include "agent/protocol.hpp"
#include "agent/sandbox_shell.hpp"
#include "agent/test_environment.hpp"
#include "agent/worker_observation.hpp"
#include "process/channel.hpp"

namespace proctor {

// Watches one test process at a time for an agent. It copies the output to the attempt's log, enforces the
// time limits, listens to the controller, and ends whatever the test leaves running. It reaps every child of
// this process, so a process can have only one supervisor.
class Supervisor {
 public:
  // Why `wait` returned.
  enum class Wake { exited, message, timeout, silence, cancelled };

  // `signals` comes from `open_signal_descriptor`.
  Supervisor(Channel& controller, Descriptor signals)
      : m_controller(controller), m_signals(std::move(signals)) {}
  Supervisor(const Supervisor&) = delete;
  ~Supervisor();

  // Waits for the controller's next message. Returns nothing when the controller is gone.
  std::optional<AgentRequest> next_request();
  // Asks the controller which test this worker runs next. Returns nothing if the worker should end.
  // `parts` are those that the attempt has listed, if any.
  std::optional<TestRequest> ask_for_next_test(const std::vector<std::vector<std::string>>& parts = {},
                                               const std::vector<GpuDemand>& demands = {});
  // The last test that `ask_for_next_test` returned, with the case ids that the controller sent.
  std::optional<TestRequest> take_announced() { return std::exchange(m_announced, std::nullopt); }

  // Opens the attempt's log, and forgets the attempt before it.
  Result<> begin_attempt(const TestRequest& request);
  AttemptLog& log() { return m_log; }
  // Logs and echoes the output that was held back.
  void flush_output();
  bool cancelled() const { return m_cancelled; }
  // This descriptor becomes readable when the attempt is cancelled.
  int cancel_fd() const { return m_controller.fd(); }

  // Starts a test's process, with what TestEnvironment gives it. `extra` names further descriptors for the
  // process, as in SpawnOptions.
  Result<> start(const Command& command, std::vector<std::pair<int, int>> extra = {});
  // Starts a command as it is. That suits a launcher, whose ranks have agents of their own.
  Result<> start_plain(const Command& command, std::vector<std::pair<int, int>> extra = {});
  TestEnvironment& environment() { return m_environment; }
  WorkerObservation& observation() { return m_observation; }
  // From now on, a timeout is reported as that of `limit`. The attempt may take `left` longer.
  void set_time_limit(Seconds limit, Seconds left);
  // If this returns `message`, a line is waiting in `channel`, and all earlier output is in the log.
  Wake wait(Seconds deadline, Channel* channel = nullptr);
  // Passes all further output to `observer`, unmasked. It may be empty.
  void observe_output(std::function<void(std::string_view)> observer) { m_observer = std::move(observer); }
  // Lets what the exited process has left behind run on, for as long as this supervisor exists.
  void keep_descendants();
  // Ends the process and everything that it started, and records what had outlived it as leaks. After a
  // timeout or silence, it first runs the hang diagnostic. Returns the reason for the end, such as "exit 1".
  std::string end_process(Wake why);
  ExitStatus status() const { return m_status.value_or(ExitStatus{}); }
  bool exited_with_zero() const { return m_status && m_status->is(0); }

  // These cover the time since the attempt began.
  const std::vector<std::string>& leaks() const { return m_leaks; }
  void add_leak(const std::string& what);
  bool killed_something() const { return m_killed; }

  // Adds the files in `folder` to the attempt's artifacts. No process may be writing there any more.
  void keep_artifacts(const std::string& folder);
  // Returns the attempt's artifacts, with what a process that is still running has written so far. Further
  // calls return the same, because the process may have gone on to its next test.
  std::vector<std::string> finish_artifacts();

  // Returns early if the attempt is cancelled.
  void pause(Seconds duration);

 private:
  void poll_once(Seconds longest, Channel* channel);
  // Copies one read of output to the log. Returns true if there was any.
  bool copy_output();
  void echo_output(bool with_partial_line);
  void drain_output();
  // Reaps the children that have ended. Returns true if others remain.
  bool reap();
  bool wait_for_children(Seconds longest);
  void kill_all();
  void diagnose();
  void keep_artifacts(const std::string& folder, bool may_move);
  void close_process();

  Channel& m_controller;
  Descriptor m_signals;
  WorkerObservation m_observation;
  TestRequest m_request;
  std::optional<TestRequest> m_announced;
  AttemptLog m_log;
  TestEnvironment m_environment;
  ArtifactKeeper m_artifacts;
  std::optional<SandboxShell> m_sandbox_shell;
  std::string m_unechoed;
  pid_t m_pid = 0;
  Descriptor m_output;
  std::optional<ExitStatus> m_status;
  Seconds m_last_output{};
  bool m_cancelled = false;
  bool m_killed = false;
  bool m_artifacts_finished = false;
  std::vector<std::string> m_leaks;
  std::set<pid_t> m_spared;  // not waited for, because they are kept or cannot be killed
  bool m_keeps_processes = false;
  std::function<void(std::string_view)> m_observer;
};

}  // namespace proctor
