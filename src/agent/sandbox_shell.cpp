#include "agent/sandbox_shell.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "process/exchange.hpp"

namespace proctor {
namespace {

// The test takes over the process of this script, so $$ is its id. The shell is not the test's child, and
// opening a pipe for both reading and writing never blocks.
constexpr const char* k_start_script =
    R"(( (sh -s "$$" <&8 8<&- 3<&- 4<&- 2>&1 &) 8<>"$0/in" 1<>"$0/out" ) 2>/dev/null; exec "$@")";
constexpr size_t k_most_diagnostic_bytes = size_t{16} << 20U;

// Other tests can write to the folder, so this makes sure that it has opened a pipe.
Descriptor make_named_pipe(const std::string& path, int access) {
  const OpenCreation for_the_test(true);
  Descriptor pipe(::mkfifo(path.c_str(), 0666) == 0
                      ? ::open(path.c_str(), access | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)
                      : -1);
  struct stat status {};
  return ::fstat(pipe.get(), &status) == 0 && S_ISFIFO(status.st_mode) ? std::move(pipe) : Descriptor();
}

Result<std::string> script_for(Command command) {
  const std::string pid = random_token();
  for (std::string& word : command.words) {
    word = replace_all(word, "{pid}", pid);
  }
  command.env["PROCTOR_PID"] = pid;
  command.sandbox = {"env"};  // the shell is in the sandbox already
  return in_sandbox(command).map([&](const Command& inside) {
    std::string script = "exec </dev/null";
    for (const std::string& word : inside.words) {
      script += " '" + replace_all(replace_all(word, "'", R"('\'')"), pid, R"('"$1"')") + "'";
    }
    return script + "\n";
  });
}

}  // namespace

Result<SandboxShell> SandboxShell::add_to(Command& test, const std::string& folder) {
  return TemporaryFolder::create(folder + "/diagnostic-", true)
      .and_then([&](TemporaryFolder&& made) -> Result<SandboxShell> {
        SandboxShell shell;
        shell.m_folder = std::move(made);
        const std::string& path = shell.m_folder.path();
        shell.m_input = make_named_pipe(path + "/in", O_RDWR);
        shell.m_output = make_named_pipe(path + "/out", O_RDONLY);
        if (!shell.m_input || !shell.m_output) {
          return fail(ErrorKind::system,
                      fmt::format("cannot make a pipe in '{}': {}", path, system_error_text()));
        }
        test.sandbox.insert(test.sandbox.end(), {"sh", "-c", k_start_script, path});
        return shell;
      });
}

Result<Captured> SandboxShell::run(Command command, Seconds timeout, int abort_fd) {
  const auto script = script_for(std::move(command));
  if (!script) {
    return fail(script.error());
  }
  // A pipe without a writer reads as ended.
  if (std::string ignored; !read_available(m_output.get(), ignored) || !write_all(m_input.get(), *script)) {
    return fail(ErrorKind::unavailable, "the diagnostic cannot be started in the test's sandbox");
  }
  Captured captured;
  for (const Seconds deadline = steady_now() + timeout;
       steady_now() < deadline && captured.out.size() < k_most_diagnostic_bytes;) {
    std::array<pollfd, 2> watched{{{m_output.get(), POLLIN}, {abort_fd, POLLIN}}};
    ::poll(watched.data(), watched.size(), poll_timeout(deadline - steady_now()));
    if (!read_available(m_output.get(), captured.out)) {
      captured.status.emplace();
    }
    if (captured.status || watched[1].revents != 0) {
      break;
    }
  }
  return captured;
}

void SandboxShell::dismiss() {
  write_all(m_input.get(), "exit\n");
}

}  // namespace proctor
