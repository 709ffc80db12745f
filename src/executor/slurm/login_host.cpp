#include "executor/slurm/login_host.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/descriptor.hpp"
#include "base/digest.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "executor/slurm/client.hpp"
#include "process/foreground.hpp"

namespace proctor {
namespace {

constexpr const char* k_login_argument = "__login_host";
enum Argument : size_t {
  k_mode,
  k_root,
  k_state,
  k_folder,
  k_excluded,
  k_agents,
  k_ssh,
  k_remote_dir,
  k_dir,
  k_words
};

// Without a terminal, sshd sends no signal when the connection ends, but it does close the input. For the
// sake of csh, a space follows each "!".
constexpr const char* k_until_input_ends =
    R"(exec 3<&0; "$@" & job=$! ; (read line <&3; kill $job) >/dev/null 2>&1 & guard=$! ; wait $job; status=$?; kill $guard; exit $status)";

std::vector<std::string> words_of(const std::string& quoted) {
  return split_words(quoted).value_or(std::vector<std::string>{});
}

}  // namespace

Result<ExitStatus> run_on_login_host(const LoginCommand& command) {
  RemoteRun run = command.run;
  run.folder += "/" + random_token();
  return Remote::open(std::move(run)).and_then([&](const std::shared_ptr<Remote>& remote) {
    remote->use_login_host(ssh_shell(command.ssh), command.remote_dir);
    auto status = remote->prepare("").and_then([&](const RemotePaths& paths) {
      const auto over_there = [&](const std::string& text) {
        return replace_all(replace_all(text, remote->workspace(), k_workspace_copy), k_workspace_copy,
                           paths.workspace);
      };
      std::vector<std::string> words = command.words;
      for (std::string& word : words) {
        word = over_there(word);
      }
      return run_in_foreground(
          SlurmClient(command.ssh).command(words, over_there(command.dir), ::isatty(STDIN_FILENO) == 1));
    });
    remote->release();
    return status;
  });
}

Command through_login_host(const LoginCommand& command) {
  const RemoteRun& run = command.run;
  std::vector<std::string> agents;
  for (const auto& [architecture, path] : run.agents) {
    agents.insert(agents.end(), {architecture, path});
  }
  Command outer{{"/proc/self/exe", k_login_argument, run.root, run.state, run.folder,
                 quote_words(run.excluded), quote_words(agents), quote_words(command.ssh), command.remote_dir,
                 command.dir, "sh", "-c", k_until_input_ends, "sh"},
                "/",
                ssh_shell(command.ssh).command.env};
  outer.words.insert(outer.words.end(), command.words.begin(), command.words.end());
  return outer;
}

std::optional<int> run_as_login_command(const std::vector<std::string>& arguments) {
  if (arguments.size() <= k_words || arguments[k_mode] != k_login_argument) {
    return std::nullopt;
  }
  LoginCommand command{
      {arguments[k_root], arguments[k_state], arguments[k_folder], words_of(arguments[k_excluded])},
      words_of(arguments[k_ssh]),
      arguments[k_remote_dir],
      arguments[k_dir],
      {arguments.begin() + k_words, arguments.end()}};
  const std::vector<std::string> agents = words_of(arguments[k_agents]);
  for (size_t i = 0; i + 1 < agents.size(); i += 2) {
    command.run.agents[agents[i]] = agents[i + 1];
  }
  // This pipe stays open, and empty, for as long as this process lives.
  std::array<int, 2> input{};
  if (command.ssh.empty() || ::pipe2(input.data(), O_CLOEXEC) != 0 || ::dup2(input[0], STDIN_FILENO) < 0) {
    return 1;
  }
  const auto status = run_on_login_host(command);
  if (!status) {
    write_all(STDERR_FILENO, status.error().message + "\n");
  }
  return status && status->signal == 0 ? status->code : 1;
}

}  // namespace proctor
