#include "agent/frameworks/test_process.hpp"

#include <utility>

namespace proctor {

Command with_words(Command command, const std::vector<std::string>& words) {
  command.words.insert(command.words.end(), words.begin(), words.end());
  return command;
}

Attempt not_runnable(std::string reason) {
  return {.outcome = Outcome::failed, .ran = false, .reason = std::move(reason)};
}

Attempt missing_test(std::string reason) {
  Attempt attempt = not_runnable(std::move(reason));
  attempt.missing = true;
  return attempt;
}

std::optional<Attempt> run_until_exit(Supervisor& supervisor, const TestRequest& request,
                                      const Command& command) {
  return run_until_exit(supervisor, request.timeout, command);
}

std::optional<Attempt> run_until_exit(Supervisor& supervisor, Seconds timeout, const Command& command) {
  if (const auto started = supervisor.start(command); !started) {
    return not_runnable(started.error().message);
  }
  const auto wake = supervisor.wait(steady_now() + timeout);
  std::string reason = supervisor.end_process(wake);
  if (wake == Supervisor::Wake::exited) {
    return std::nullopt;
  }
  return Attempt{.outcome = wake == Supervisor::Wake::cancelled ? Outcome::cancelled : Outcome::timeout,
                 .reason = std::move(reason)};
}

Attempt judge_exit(ExitStatus status, const std::string& skip_reason) {
  if (status.is(0)) {
    return {.outcome = Outcome::passed};
  }
  if (status.is(k_skip_code)) {
    return {.outcome = Outcome::skipped, .reason = skip_reason.empty() ? to_string(status) : skip_reason};
  }
  return {.outcome = Outcome::failed, .reason = to_string(status)};
}

Attempt judge_early_exit(ExitStatus status) {
  return {.outcome = Outcome::failed,
          .reason = to_string(status) + " before the test framework reported a result"};
}

}  // namespace proctor
