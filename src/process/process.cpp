#include "process/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstring>

#include "base/files.hpp"
#include "base/text.hpp"
#include "process/interrupts.hpp"
#include "process/secret_variables.hpp"

namespace proctor {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

void add_inherited(const Command& command, std::vector<char*>& variables) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view name(*variable, std::strcspn(*variable, "="));
    if (!command.env.contains(std::string(name)) &&
        std::ranges::find(command.without, name) == command.without.end() && !is_own_secret(name)) {
      variables.push_back(*variable);
    }
  }
}

std::string from_dir(const std::string& dir, const std::string& path) {
  return path.starts_with('/') ? path : dir + "/" + path;
}

// The result may be relative to the command's folder.
std::optional<std::string> program_path(const Command& command) {
  const std::string& name = command.words.front();
  if (contains(name, "/")) {
    return name;
  }
  const auto own = command.env.find("PATH");
  const std::string search =
      own != command.env.end() ? own->second : environment_value("PATH").value_or("/usr/bin:/bin");
  for (const std::string_view folder : split(search, ':')) {
    const std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    struct stat status {};
    if (::stat(from_dir(command.dir, path).c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        (status.st_mode & 0111U) != 0) {
      return path;
    }
  }
  return std::nullopt;
}

std::string describe_spawn_error(const Command& command, const std::string& program, int error) {
  if (::access(command.dir.c_str(), X_OK) != 0) {
    return fmt::format("cannot enter the folder '{}': {}", command.dir, system_error_text());
  }
  errno = error;
  std::string why = system_error_text();
  if (error == ENOENT && ::access(from_dir(command.dir, program).c_str(), F_OK) == 0) {
    why = "the interpreter on its #! line does not exist (or the line ends in CRLF)";
  } else if (error == ENOEXEC) {
    why = "it is not a program; a script needs a #! line";
  }
  return fmt::format("cannot start '{}': {}", command.words.front(), why);
}

std::optional<ExitStatus> reap_within(pid_t pid, Seconds longest) {
  const Seconds deadline = steady_now() + longest;
  for (useconds_t pause = 100;; pause = std::min<useconds_t>(pause * 2, 10'000)) {
    if (int status = 0; ::waitpid(pid, &status, WNOHANG) == pid) {
      return ExitStatus::from_wait(status);
    }
    if (steady_now() >= deadline) {
      return std::nullopt;
    }
    ::usleep(pause);
  }
}

}  // namespace

ExitStatus ExitStatus::from_wait(int status) {
  return WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)}
                             : ExitStatus{.code = WEXITSTATUS(status)};
}

std::string to_string(ExitStatus status) {
  if (status.signal == 0) {
    return fmt::format("exit {}", status.code);
  }
  const char* name = sigabbrev_np(status.signal);
  return name != nullptr ? fmt::format("signal SIG{}", name) : fmt::format("signal {}", status.signal);
}

std::optional<std::string> find_program(const Command& command) {
  const auto path = program_path(command);
  return path ? std::optional(from_dir(command.dir, *path)) : std::nullopt;
}

Result<Command> in_sandbox(const Command& command) {
  if (contains(command.words.front(), "=")) {  // env would take it for a variable, and might run nothing
    return fail(ErrorKind::not_found,
                fmt::format("cannot start '{}': no such program", command.words.front()));
  }
  Command outer{command.sandbox, "/", {}, command.without};
  outer.words.insert(outer.words.end(), {"sh", "-c", R"(cd -- "$0" && exec env -- "$@")", command.dir});
  for (const auto& [name, value] : command.env) {
    outer.words.push_back(name + "=" + value);
    if (name == "CUDA_VISIBLE_DEVICES") {  // the sandbox may see this one, because only Proctor sets it
      outer.env[name] = value;
    }
  }
  outer.words.insert(outer.words.end(), command.words.begin(), command.words.end());
  return outer;
}

Result<pid_t> spawn(const Command& command, const SpawnOptions& options) {
  if (!command.sandbox.empty()) {
    return in_sandbox(command).and_then([&](const Command& outer) { return spawn(outer, options); });
  }
  const auto program = options.program.empty() ? program_path(command) : options.program;
  if (!program) {
    return fail(ErrorKind::not_found,
                fmt::format("cannot start '{}': no such program on PATH", command.words.front()));
  }
  std::vector<std::string> assignments;
  for (const auto& [name, value] : command.env) {
    assignments.push_back(name + "=" + value);
  }
  auto variables = pointers_to(assignments);
  add_inherited(command, variables);
  variables.push_back(nullptr);
  auto words = pointers_to(command.words);
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (options.group != SpawnOptions::Group::ours) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  for (const auto& [ours, theirs] : options.descriptors) {
    posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  }
  posix_spawn_file_actions_addchdir_np(&actions, command.dir.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  if (hangup_is_ignored()) {
    sigdelset(&signals, SIGHUP);
  }
  posix_spawnattr_setsigdefault(&attributes, &signals);
  const int group = options.group == SpawnOptions::Group::own           ? POSIX_SPAWN_SETPGROUP
                    : options.group == SpawnOptions::Group::own_session ? POSIX_SPAWN_SETSID
                                                                        : 0;
  posix_spawnattr_setflags(&attributes,
                           static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | group));

  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, program->c_str(), &actions, &attributes, words.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    return fail(error == ENOENT ? ErrorKind::not_found : ErrorKind::system,
                describe_spawn_error(command, *program, error));
  }
  return pid;
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail(ErrorKind::system, "cannot make a pipe: " + system_error_text());
  }
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

bool read_available(int fd, std::string& into) {
  std::array<char, 65536> buffer;
  const ssize_t count = ::read(fd, buffer.data(), buffer.size());
  if (count > 0) {
    into.append(buffer.data(), static_cast<size_t>(count));
  }
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

int poll_timeout(Seconds left) {
  return static_cast<int>(std::clamp(std::ceil(left.count() * 1000), 0.0, 60'000.0));
}

Result<Captured> capture(const Command& command, Seconds timeout, int abort_fd, int input_fd) {
  auto out = make_pipe();
  auto err = make_pipe();
  if (!out || !err) {
    return fail((out ? err : out).error());
  }
  SpawnOptions options{.descriptors = {{out->write.get(), STDOUT_FILENO}, {err->write.get(), STDERR_FILENO}}};
  if (input_fd >= 0) {
    options.descriptors.emplace_back(input_fd, STDIN_FILENO);
  }
  const auto pid = spawn(command, options);
  if (!pid) {
    return fail(pid.error());
  }
  out->write.reset();
  err->write.reset();
  Captured captured;
  const Seconds deadline = steady_now() + timeout;
  std::array<pollfd, 3> watched{{{out->read.get(), POLLIN}, {err->read.get(), POLLIN}, {abort_fd, POLLIN}}};
  while (steady_now() < deadline && watched[2].revents == 0 &&
         captured.out.size() + captured.err.size() < k_max_file_bytes) {
    const bool ended = watched[0].fd < 0 && watched[1].fd < 0;
    // Once the program has exited, only what is already in the pipes is read. A process that it left behind
    // may keep them open.
    const int ready = ::poll(watched.data(), watched.size(), ended || captured.status ? 0 : 50);
    for (size_t i = 0; ready > 0 && i < 2; ++i) {
      if (watched[i].revents != 0 && !read_available(watched[i].fd, i == 0 ? captured.out : captured.err)) {
        watched[i].fd = -1;
      }
    }
    if (captured.status && ready == 0) {
      break;
    }
    if (!captured.status && ready == 0) {
      captured.status = reap_within(*pid, Seconds(ended ? 0.05 : 0));
    }
  }
  if (!captured.status) {
    ::kill(-*pid, SIGKILL);
    reap_within(*pid, Seconds(0.5));
  }
  return captured;
}

}  // namespace proctor
