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
  Environment env;                   // on top of this process's own, from which Proctor's secrets are removed
  std::vector<std::string> without;  // further variables to remove
  // Starts the command in its stead. `dir` and `env` take effect inside, where they cannot steer the jail.
  std::vector<std::string> sandbox;
};

struct SpawnOptions {
  enum class Group { own, own_session, ours };

  Group group = Group::own;
  // Our descriptor, and the number that the child has it under. Outside our group, input is /dev/null.
  std::vector<std::pair<int, int>> descriptors;
  std::string program;  // in place of the one that the first word names
};

struct ExitStatus {
  int code = 0;
  int signal = 0;

  static ExitStatus from_wait(int status);
  bool is(int wanted) const { return signal == 0 && code == wanted; }
};

// "exit 3", "signal SIGSEGV"
std::string to_string(ExitStatus status);

// The file that `spawn` would start.
std::optional<std::string> find_program(const Command& command);

// No shell is involved.
Result<pid_t> spawn(const Command& command, const SpawnOptions& wiring);

struct Pipe {
  Descriptor read;  // does not block
  Descriptor write;
};
Result<Pipe> make_pipe();
// Appends what a pipe holds now, in one read. False once it has ended.
bool read_available(int fd, std::string& into);
// Milliseconds for poll, rounded up.
int poll_timeout(Seconds left);

struct Captured {
  std::optional<ExitStatus> status;  // none when it had to be killed
  std::string out;
  std::string err;

  bool succeeded() const { return status && status->is(0); }
};

// Runs a helper program to its end. It is killed after `timeout`, or when `abort_fd` becomes readable, and
// not waited for if it cannot die, as happens to nvidia-smi with a broken driver.
Result<Captured> capture(const Command& command, Seconds timeout, int abort_fd = -1);

}  // namespace proctor
