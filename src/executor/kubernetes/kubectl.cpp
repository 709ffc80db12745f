#include "executor/kubernetes/kubectl.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// kubectl's own --request-timeout would keep it from using the service account of a pod that it runs in.
constexpr Seconds k_kubectl_timeout{30};

// A line of kubectl's log starts like "E0102 15:04:05.000000". Its error follows the log and the warnings.
bool is_log_line(std::string_view line) {
  return line.starts_with("Warning:") ||
         (line.size() > 5 && contains("IWE", line.substr(0, 1)) && parse_integer(line.substr(1, 4)));
}

}  // namespace

Environment kubectl_variables() {
  Environment variables;
  for (const char* name : {"KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"}) {
    if (const auto value = environment_value(name)) {
      variables[name] = *value;
    }
  }
  return variables;
}

Error kubectl_error(const Captured& answer) {
  constexpr size_t k_longest = 700;
  if (!answer.status) {
    return {ErrorKind::unavailable, "kubectl did not answer within " + format_duration(k_kubectl_timeout)};
  }
  std::vector<std::string> said;
  for (const std::string_view line : lines(trim(answer.err))) {
    if (!is_log_line(line)) {
      said.emplace_back(line);
    }
  }
  const std::string text = replace_all(join(said, " "), "error when creating \"STDIN\": ", "");
  const auto says = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
  };
  for (const char* start :
       {"exceeded quota", "status unknown for quota", "Operation cannot be fulfilled on resourcequotas"}) {
    if (const size_t at = text.find(start); at != std::string::npos) {
      return {ErrorKind::conflict, abridged(printable_line(text.substr(at)), k_longest)};
    }
  }
  const bool is_refusal = says({"(Forbidden)", "(BadRequest)", "(NotFound)", "(Invalid)", " is invalid: "});
  return {is_refusal ? ErrorKind::invalid_input : ErrorKind::unavailable,
          text.empty() ? "kubectl ended with " + to_string(*answer.status)
                       : abridged(printable_line(text), k_longest)};
}

Kubectl::Kubectl(const KubernetesConfig& config) : m_words{"kubectl"} {
  if (!config.context.empty()) {
    m_words.push_back("--context=" + config.context);
  }
  if (!config.name_space.empty()) {
    m_words.push_back("--namespace=" + config.name_space);
  }
}

Command Kubectl::command(const std::vector<std::string>& arguments) const {
  Command command{.words = m_words, .env = kubectl_variables()};
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  return command;
}

Command Kubectl::exec_in(const std::string& pod, const std::string& container, bool with_terminal) const {
  return command({"exec", with_terminal ? "-it" : "-i", pod, "--container=" + container, "--"});
}

// The tests of a pod that is deleted have ended, or are not wanted, so it gets the least time to end them.
Command Kubectl::delete_pods(const std::vector<std::string>& which, Deletion how) const {
  Command deletion = command({"delete", "pods", "--ignore-not-found", "--wait=false"});
  if (how == Deletion::forced) {
    deletion.words.insert(deletion.words.end(), {"--force", "--grace-period=0"});
  } else {
    deletion.words.emplace_back("--grace-period=1");
  }
  deletion.words.insert(deletion.words.end(), which.begin(), which.end());
  return deletion;
}

Result<std::string> run_kubectl(const Command& command, std::string_view input) {
  const Descriptor file(::memfd_create("input", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), input) || ::lseek(file.get(), 0, SEEK_SET) != 0) {
    return fail(ErrorKind::system, "cannot prepare the input of kubectl: " + system_error_text());
  }
  auto answer = capture(command, k_kubectl_timeout, -1, file.get());
  if (!answer) {
    const Error& error = answer.error();
    return error.kind == ErrorKind::not_found
               ? fail(ErrorKind::invalid_input, error.message + "; install kubectl")
               : fail(error);
  }
  return answer->succeeded() ? Result<std::string>(std::move(answer->out)) : fail(kubectl_error(*answer));
}

std::string label_selector(const char* label, const std::string& value) {
  return fmt::format("--selector={}={}", label, value);
}

}  // namespace proctor
