#include "inputs/probes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/shell_words.hpp"
#include "executor/common/request_builder.hpp"
#include "inputs/probe_process.hpp"
#include "inputs/test_variables.hpp"
#include "process/file_stamp.hpp"

namespace proctor {
namespace {

constexpr Seconds k_probe_timeout{60};
constexpr Seconds k_longest_wait_for_node{3600};

class BackgroundProbes final : public Probes {
 public:
  BackgroundProbes(CheckoutOptions options, const Config& config, const ExecutorType& executor)
      : m_options(std::move(options)), m_config(config), m_executor(executor) {}

  std::optional<Result<std::string>> now(const StageDefinition& stage, const ProbeCommands& probes) override {
    return await(stage, probes, Seconds(0));
  }

  std::optional<Result<std::string>> await(const StageDefinition& stage, const ProbeCommands& probes,
                                           Seconds patience) override {
    if (probes.empty()) {
      return "";
    }
    if (const auto known = m_answers.find(stage.name); known != m_answers.end()) {
      return known->second;
    }
    auto answer = collect(stage, probes, patience);
    if (answer) {
      m_answers.emplace(stage.name, *answer);
      remember(path_of(m_options.owner, stage, probes), answer->value_or(""));
    }
    return answer;
  }

  Result<std::string> last(const StageDefinition& stage, const ProbeCommands& probes) const override {
    if (probes.empty()) {
      return "";
    }
    if (const auto known = m_answers.find(stage.name); known != m_answers.end()) {
      return known->second;
    }
    auto owners = m_options.trusted;
    owners.insert(owners.begin(), m_options.owner);
    for (const std::string& owner : owners) {
      if (std::string stored = read_file(path_of(owner, stage, probes)).value_or(""); !stored.empty()) {
        return stored;
      }
    }
    return fail(ErrorKind::not_found, fmt::format("the probe `{}` has no output from an earlier run",
                                                  quote_words(*probes.begin())));
  }

 private:
  std::optional<Result<std::string>> collect(const StageDefinition& stage, const ProbeCommands& probes,
                                             Seconds patience) {
    std::string outputs;
    for (const std::vector<std::string>& words : probes) {
      const auto& outcome = process_for(stage, words).outcome(patience);
      if (!outcome) {
        return std::nullopt;
      }
      if (!*outcome) {
        return fail(outcome->error().kind,
                    fmt::format("the probe `{}` {}", quote_words(words), outcome->error().message));
      }
      outputs += sha256(without_root(**outcome, m_options.root));
    }
    return sha256(outputs);
  }

  Command command_for(const StageDefinition& stage, const std::vector<std::string>& words) const {
    // Many programs print their version to standard error. Joining the streams here leaves out what a
    // cluster's own programs print.
    Runner runner{.command = {"sh", "-c", R"(exec "$@" 2>&1)", "probe"}};
    runner.command.insert(runner.command.end(), words.begin(), words.end());
    Command command = base_command(m_options.root, stage, runner);
    command.env.erase("PROCTOR_STAGE");
    if (const auto& sandbox = m_config.operator_settings.sandbox) {
      command.sandbox = sandbox->command;
      command.env.insert(sandbox->env.begin(), sandbox->env.end());
    }
    return command;
  }

  // Stages that would run the same command after the same needs share one process.
  ProbeProcess& process_for(const StageDefinition& stage, const std::vector<std::string>& words) {
    const Seconds timeout = std::min(k_probe_timeout, stage.timeout);
    const auto command = m_executor.probe_command(
        {m_config, stage, command_for(stage, words), timeout, m_options.root, m_options.state});
    std::vector<std::string> key = command ? command->words : words;
    key.emplace_back(1, '\0');
    for (const auto& [name, value] : stage.env) {
      key.push_back(name + "=" + value);
    }
    for (const Need& need : stage.needs) {
      key.push_back(need.name);
    }
    const Seconds waiting = m_executor.info().remote ? k_longest_wait_for_node : Seconds(0);
    return m_processes.try_emplace(key, command, timeout + waiting).first->second;
  }

  std::string path_of(const std::string& owner, const StageDefinition& stage,
                      const ProbeCommands& probes) const {
    std::string text = (owner.empty() ? m_options.root : owner) + '\0' + stage.name;
    for (const std::vector<std::string>& words : probes) {
      text += '\0' + quote_words(words);
    }
    return fmt::format("{}/probes/{}", m_options.state, sha256(text).substr(0, 32));
  }

  // Only predictions read this file, so a failure to write it costs nothing else.
  void remember(const std::string& path, const std::string& answer) const {
    if (stamp_of(m_options.state, Links::follow) && read_file(path).value_or("") != answer) {
      (void)write_file_atomically(path, answer);
    }
  }

  CheckoutOptions m_options;
  const Config& m_config;
  const ExecutorType& m_executor;
  std::map<std::vector<std::string>, ProbeProcess> m_processes;
  std::map<std::string, Result<std::string>> m_answers;  // by stage
};

}  // namespace

std::unique_ptr<Probes> make_probes(const CheckoutOptions& options, const Config& config,
                                    const ExecutorType& executor) {
  return std::make_unique<BackgroundProbes>(options, config, executor);
}

}  // namespace proctor
