#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

namespace proctor {

using Environment = std::map<std::string, std::string>;

struct Command {
  std::vector<std::string> words;
  std::string dir = ".";
  Environment env;  // added to this process's environment, which is passed on without secrets
  std::vector<std::string> without;  // further variables to remove
  // If set, the command is started through these words. `dir` and `env` then take effect only inside the
  // sandbox, so that they cannot change how the sandbox is set up.
  std::vector<std::string> sandbox;
};

struct SpawnOptions {
  // The child's process group. Unless it is `ours`, the child's standard input is /dev/null by default.
  enum class Group { own, own_session, ours };

  Group group = Group::own;
  // Each pair is a descriptor of this process, and the number that it gets in the child.
  std::vector<std::pair<int, int>> descriptors;
  std::string program;  // if set, this file is started instead of the one that the first word names
};

struct ExitStatus {
  int code = 0;
  int signal = 0;

  static ExitStatus from_wait(int status);
  bool is(int wanted) const { return signal == 0 && code == wanted; }
};

// Returns a text such as "exit 3" or "signal SIGSEGV".
std::string to_string(ExitStatus status);

// The file that `spawn` would start.
std::optional<std::string> find_program(const Command& command);

// Returns the command that starts `command` through its sandbox, which must not be empty.
Result<Command> in_sandbox(const Command& command);

// Starts the command without a shell. Every signal has its default action in the child, except that an
// ignored SIGHUP stays ignored.
Result<pid_t> spawn(const Command& command, const SpawnOptions& options);

struct Pipe {
  Descriptor read;  // does not block
  Descriptor write;
};
Result<Pipe> make_pipe();
// Appends what a pipe holds now, in one read. Returns false once the pipe is closed.
bool read_available(int fd, std::string& into);
// Converts a time to milliseconds for `poll`, rounding up.
int poll_timeout(Seconds left);

struct Captured {
  std::optional<ExitStatus> status;  // none when it had to be killed
  std::string out;
  std::string err;

  bool succeeded() const { return status && status->is(0); }
};

// Runs a program to its end and returns its output. The program is killed after `timeout`, or when `abort_fd`
// becomes readable. If it does not die, as happens to nvidia-smi with a broken driver, it is not waited for.
// `input_fd` is an open file for its standard input.
Result<Captured> capture(const Command& command, Seconds timeout, int abort_fd = -1, int input_fd = -1);

}  // namespace proctor
