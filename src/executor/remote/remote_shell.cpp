#include "executor/remote/remote_shell.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>

#include "agent/agent_binary.hpp"
#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// A login shell may print a greeting, so each line of an answer starts with a mark.
constexpr std::string_view k_architecture_mark = "proctor-architecture ";
constexpr std::string_view k_cached_mark = "proctor-cached ";

// Each script is one line, because a login shell such as csh cannot quote a line break.
constexpr const char* k_survey_script =
    R"sh(echo; echo "proctor-architecture $(uname -m)"; )sh"
    R"sh(for file in "$1"/agent-*; do echo "proctor-cached $file"; done)sh";

constexpr const char* k_receive_script =
    R"sh(new="$1.$4"; mkdir -p -- "${1%/*}" && cat >"$new" || { rm -f -- "$new"; exit 1; }; )sh"
    R"sh(refuse() { rm -f -- "$new"; echo "$1" >&2; exit 1; }; )sh"
    R"sh([ $(wc -c <"$new") -eq "$2" ] || refuse "only a part of it has arrived"; )sh"
    R"sh(chmod 755 "$new"; version=$("$new" --version 2>&1) || refuse "it does not start there: $version"; )sh"
    R"sh([ "$version" = "$3" ] || refuse "it is '$version', not '$3'"; mv -f -- "$new" "$1")sh";

Result<std::string> run_script(const RemoteShell& shell, std::vector<std::string> script_and_arguments,
                               Seconds timeout, int abort_fd, int input_fd) {
  script_and_arguments.insert(script_and_arguments.begin() + 1, "sh");
  script_and_arguments.insert(script_and_arguments.begin(), {"sh", "-c"});
  return capture(remote_command(shell, script_and_arguments), timeout, abort_fd, input_fd)
      .and_then([&](const Captured& answer) -> Result<std::string> {
        constexpr size_t k_longest_message = 600;
        if (answer.succeeded()) {
          return answer.out;
        }
        const std::string message = abridged(printable_line(trim(answer.err)), k_longest_message);
        return fail(ErrorKind::unavailable,
                    !answer.status
                        ? fmt::format("{} did not answer", shell.command.words.front())
                        : fmt::format("{} ended with {}{}{}", shell.command.words.front(),
                                      to_string(*answer.status), message.empty() ? "" : ": ", message));
      });
}

std::vector<std::string> marked_lines(std::string_view text, std::string_view mark) {
  std::vector<std::string> found;
  for (const std::string_view line : lines(text)) {
    if (line.starts_with(mark)) {
      found.emplace_back(trim(line.substr(mark.size())));
    }
  }
  return found;
}

struct Survey {
  std::string agent;  // on this machine
  std::vector<std::string> cached;
};

Result<Survey> survey(const RemoteShell& shell, const std::string& folder, const AgentFiles& agents,
                      int abort_fd) {
  constexpr Seconds k_longest_answer{60};
  return run_script(shell, {k_survey_script, folder}, k_longest_answer, abort_fd, -1)
      .and_then([&](const std::string& answer) -> Result<Survey> {
        const auto architectures = marked_lines(answer, k_architecture_mark);
        if (architectures.empty()) {
          return fail(ErrorKind::unavailable, "the host did not say which architecture it has");
        }
        return agent_for(architectures.back(), agents).map([&](std::string&& agent) {
          return Survey{std::move(agent), marked_lines(answer, k_cached_mark)};
        });
      });
}

Result<> send_agent(const RemoteShell& shell, const std::string& agent, const std::string& path,
                    int abort_fd) {
  constexpr Seconds k_longest_transfer{600};
  std::error_code error;
  const auto size = std::filesystem::file_size(agent, error);
  const Descriptor file(::open(agent.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || error) {
    return fail(ErrorKind::invalid_input, fmt::format("cannot read the agent '{}': {}", agent,
                                                      error ? error.message() : system_error_text()));
  }
  const auto sent =
      run_script(shell, {k_receive_script, path, std::to_string(size), agent_version(), random_token()},
                 k_longest_transfer, abort_fd, file.get());
  if (!sent) {
    return fail(sent.error().kind, fmt::format("cannot install '{}' as '{}': {}",
                                               agent == agent_binary_name() ? agent_binary_path() : agent,
                                               path, sent.error().message));
  }
  return {};
}

}  // namespace

Command remote_command(const RemoteShell& shell, const std::vector<std::string>& words) {
  Command command = shell.command;
  if (shell.joins_words) {
    command.words.push_back(quote_words(words));
  } else {
    command.words.insert(command.words.end(), words.begin(), words.end());
  }
  return command;
}

Result<std::string> agent_for(const std::string& architecture, const AgentFiles& agents) {
  if (const auto supplied = agents.find(architecture); supplied != agents.end()) {
    return supplied->second;
  }
  if (utsname system{}; ::uname(&system) == 0 && architecture == system.machine) {
    return agent_binary_name();
  }
  return fail(
      ErrorKind::invalid_input,
      fmt::format("the host's architecture is {0}, and there is no agent for it; build proctor-agent for "
                  "{0}, and name it in 'agents: {{{0}: PATH}}'",
                  printable_line(architecture)));
}

Result<> install_agent(const RemoteShell& shell, const std::string& path, const AgentFiles& agents,
                       int abort_fd) {
  return survey(shell, path, agents, abort_fd).and_then([&](const Survey& found) {
    return send_agent(shell, found.agent, path, abort_fd);
  });
}

Result<std::string> install_cached_agent(const RemoteShell& shell, const std::string& folder,
                                         const AgentFiles& agents, int abort_fd) {
  constexpr size_t k_digits = 32;
  return survey(shell, folder, agents, abort_fd).and_then([&](const Survey& found) {
    return sha256_of_file(found.agent).and_then([&](const std::string& digest) -> Result<std::string> {
      std::string path = fmt::format("{}/agent-{}", folder, digest.substr(0, k_digits));
      if (std::ranges::count(found.cached, path) > 0) {
        return path;
      }
      return send_agent(shell, found.agent, path, abort_fd).map([&] { return path; });
    });
  });
}

}  // namespace proctor
