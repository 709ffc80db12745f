#include "executor/slurm/client.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "process/secret_variables.hpp"

namespace proctor {
namespace {

constexpr Seconds k_slurm_timeout{60};
constexpr int k_ssh_failure = 255;
constexpr const char* k_token_variable = "SLURM_JWT";

// These say how to reach the cluster, or are a site's defaults. No job describes itself through them.
const std::vector<std::string> k_site_variables{
    "SLURM_CONF*",         "SLURM_SACK_*",      k_token_variable,    "SLURM_CLUSTERS",
    "SLURM_MPI_TYPE",      "SLURM_HINT",        "SLURM_DEBUG_FLAGS", "SLURM_PMI_KVS_NO_DUP_KEYS",
    "SLURM_PMIX_DIRECT_*", "SLURM_PMIX_TIMEOUT"};
// A site may give srun defaults through these too, but srun sets them for its own tasks.
const std::vector<std::string> k_step_variables{"SLURM_CPU_BIND", "SLURM_MEM_BIND",     "SLURM_GPU_BIND",
                                                "SLURM_NETWORK",  "SLURM_DISTRIBUTION", "SLURM_UMASK"};

// The login shell gets this as one quoted word. It may be csh, so the text has no newline and no "!".
constexpr const char* k_remote_prelude =
    R"(unset SBATCH_WAIT SLURM_TIME_FORMAT $(env | grep -Eo "^(SQUEUE|SCANCEL|SINFO)_[A-Z_]*"); cd -- "$0" && exec "$@")";
constexpr const char* k_script_on_input = R"(printf "#\041/bin/sh\nexec \"\$@\"\n" | "$@")";

// On the server, no process inherits these.
void pass_credential(Command& command, const char* name) {
  if (const auto value = environment_value(name)) {
    command.env[name] = *value;
  }
}

}  // namespace

RemoteShell ssh_shell(const std::vector<std::string>& arguments, bool with_terminal) {
  RemoteShell shell{.command = {{"ssh"}}, .joins_words = true};
  auto& words = shell.command.words;
  // For each option, ssh takes the first value that it is given.
  words.insert(words.end(), arguments.begin(), arguments.end() - 1);
  words.insert(words.end(), {"-oBatchMode=yes", "-oConnectTimeout=20", "-oServerAliveInterval=10",
                             "-oServerAliveCountMax=3", "-oForwardAgent=no", "-oForwardX11=no",
                             "-oClearAllForwardings=yes", "-oLogLevel=ERROR", with_terminal ? "-t" : "-T",
                             "--", arguments.back()});
  pass_credential(shell.command, "SSH_AUTH_SOCK");
  return shell;
}

bool misleads_slurm(std::string_view name, bool in_job) {
  if (name.starts_with("SLURM_")) {
    return !any_wildcard_matches(k_site_variables, name) &&
           (in_job || !any_wildcard_matches(k_step_variables, name));
  }
  return name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") || name.starts_with("SINFO_") ||
         name == "SBATCH_WAIT" || name == "CUDA_VISIBLE_DEVICES";
}

Command SlurmClient::command(std::vector<std::string> words, const std::string& dir,
                             bool with_terminal) const {
  if (is_remote()) {
    words.insert(words.begin(), {"sh", "-c", k_remote_prelude, dir});
    return remote_command(ssh_shell(m_ssh, with_terminal), words);
  }
  Command command{std::move(words), dir};
  const bool in_job = environment_value("SLURM_JOB_ID").has_value();
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (const std::string_view name = split(*variable, '=').front(); misleads_slurm(name, in_job)) {
      command.without.emplace_back(name);
    }
  }
  pass_credential(command, k_token_variable);
  return command;
}

Result<Captured> SlurmClient::sbatch(std::vector<std::string> arguments, const std::vector<std::string>& job,
                                     const std::string& dir, const std::string& script) const {
  arguments.insert(arguments.begin(), "sbatch");
  if (script.empty()) {
    arguments.insert(arguments.begin(), {"sh", "-c", k_script_on_input, "sbatch"});
  }
  arguments.push_back(script.empty() ? "/dev/stdin" : script);
  arguments.insert(arguments.end(), job.begin(), job.end());
  return capture(command(std::move(arguments), dir), k_slurm_timeout);
}

Result<std::string> SlurmClient::ask(const std::vector<std::string>& words) const {
  auto answer = capture(command(words), k_slurm_timeout);
  if (answer && was_cut_off(*answer)) {
    answer = capture(command(words), k_slurm_timeout);
  }
  return answer.and_then([&](const Captured& said) {
    return said.succeeded() ? Result<std::string>(said.out) : fail(slurm_error(said, words.front()));
  });
}

bool SlurmClient::was_cut_off(const Captured& answer) const {
  return is_remote() && answer.status && answer.status->is(k_ssh_failure);
}

Error slurm_error(const Captured& answer, std::string_view program) {
  if (!answer.status) {
    return {ErrorKind::unavailable, fmt::format("{} did not answer", program)};
  }
  const std::string said = abridged(printable_line(trim(answer.err + answer.out)), 400);
  return {ErrorKind::unavailable,
          said.empty() ? fmt::format("{} ended with {} and said nothing", program, to_string(*answer.status))
                       : said};
}

std::vector<std::string> without_credentials() {
  if (!is_own_secret(k_token_variable)) {
    return {};
  }
  return {"sh", "-c", fmt::format(R"(unset {}; exec "$@")", k_token_variable), "sh"};
}

}  // namespace proctor
