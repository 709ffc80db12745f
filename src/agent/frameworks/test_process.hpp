#pragma once

// Helpers for frameworks that run each entry as a process of its own.

#include <optional>
#include <string>
#include <vector>

#include "agent/supervisor.hpp"

namespace proctor {

// A test exits with this code to say that it skipped itself, as under Automake and CTest.
inline constexpr int k_skip_code = 77;

Command with_words(Command command, const std::vector<std::string>& words);

// The failure of an entry that does not exist or cannot be started.
Attempt not_runnable(std::string reason);
// A failed attempt at a test that the framework does not have.
Attempt missing_test(std::string reason);

// Runs the command within the request's time limit. If the process exits by itself, this returns nothing, and
// the caller judges `supervisor.status()`. Otherwise it returns the attempt.
std::optional<Attempt> run_until_exit(Supervisor& supervisor, const TestRequest& request,
                                      const Command& command);
// The same, with another time limit.
std::optional<Attempt> run_until_exit(Supervisor& supervisor, Seconds timeout, const Command& command);

// Judges a process by its exit status alone. `skip_reason` is AttemptLog's.
Attempt judge_exit(ExitStatus status, const std::string& skip_reason);

// Judges a process that ended before its framework reported a result. That is never a pass, even with exit 0.
Attempt judge_early_exit(ExitStatus status);

}  // namespace proctor
