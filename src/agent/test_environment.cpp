#include "agent/test_environment.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "agent/placeholders.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr const char* k_scratch_variable = "PROCTOR_SCRATCH";
constexpr const char* k_output_variable = "PROCTOR_OUTPUT";

// Sets the variable to what `make` returns, unless the user has set it. If Proctor itself runs as a test of
// another Proctor, the inherited value is that test's and not the user's.
Result<> set_default(Environment& env, const char* name, const auto& make) {
  static const bool is_nested = environment_value("PROCTOR_SLOT") && environment_value("PROCTOR_STAGE");
  if (env.contains(name)) {
    return {};
  }
  if (auto inherited = environment_value(name); inherited && !inherited->empty() && !is_nested) {
    env[name] = std::move(*inherited);
    return {};
  }
  return make().map([&](std::string&& value) { env[name] = std::move(value); });
}

Result<std::string> as_text(const Result<int>& number) {
  return number.map([](int value) { return std::to_string(value); });
}

}  // namespace

Result<> TestEnvironment::add_port(Environment& env) {
  return set_default(env, "MASTER_PORT", [&] { return as_text(m_port.free_port()); });
}

TemporaryFolder TestEnvironment::end_process(bool others_may_write) {
  if (TemporaryFolder scratch = std::exchange(m_scratch, {}); scratch.is_unused() && scratch.rename()) {
    m_spare_scratch = std::move(scratch);
  }
  if (m_output.is_unused() && (!others_may_write || m_output.rename())) {
    m_spare_output = std::exchange(m_output, {});
  }
  return std::exchange(m_output, {});
}

Result<Command> TestEnvironment::prepare(Command command, const TestRequest& request) {
  Environment& env = command.env;
  const auto add_folder = [&](const char* name, TemporaryFolder& folder, TemporaryFolder& spare,
                              const std::string& prefix) {
    folder = {};
    return set_default(env, name, [&]() -> Result<std::string> {
      if (spare.has_prefix(prefix)) {
        return (folder = std::exchange(spare, {})).path();
      }
      return TemporaryFolder::create(prefix, !command.sandbox.empty()).map([&](TemporaryFolder&& made) {
        return (folder = std::move(made)).path();
      });
    });
  };
  const std::string exchange = request.exchange_folder();
  const std::string scratch =
      request.wrapped ? exchange + "/scratch-" : system_temporary_folder() + "/proctor-";
  if (environment_value("PYTHONHASHSEED").value_or("").empty()) {
    env.emplace("PYTHONHASHSEED", "0");
  }
  return set_default(env, "PROCTOR_SLOT", [&] { return as_text(m_slot.number(request.run)); })
      .and_then([&] { return add_port(env); })
      .and_then([&] { return add_folder(k_scratch_variable, m_scratch, m_spare_scratch, scratch); })
      .and_then(
          [&] { return add_folder(k_output_variable, m_output, m_spare_output, exchange + "/output-"); })
      .map([&] {
        complete_runner_settings(command, request.command.words, request.runner_variables);
        return std::move(command);
      });
}

Result<TemporaryFolder> lend_folders(Command& command, const std::vector<std::string>& runner_variables) {
  return TemporaryFolder::create(system_temporary_folder() + "/proctor-", false)
      .map([&](TemporaryFolder&& folder) {
        for (const auto& [name, subfolder] :
             {std::pair{k_scratch_variable, "/scratch"}, {k_output_variable, "/output"}}) {
          ::mkdir(command.env.emplace(name, folder.path() + subfolder).first->second.c_str(), 0700);
        }
        complete_runner_settings(command, std::vector(command.words), runner_variables);
        return std::move(folder);
      });
}

void complete_runner_settings(Command& command, const std::vector<std::string>& runner_words,
                              const std::vector<std::string>& runner_variables) {
  const auto fill = [&](std::string& text) {
    if (contains(text, "{")) {
      text = fill_placeholder(fill_placeholder(text, k_scratch_placeholder, command.env[k_scratch_variable]),
                              k_output_placeholder, command.env[k_output_variable]);
    }
  };
  // A framework may have changed one of the runner's words, or put words of its own between them.
  for (size_t i = 0; i < command.words.size(); ++i) {
    if (i < runner_words.size() || std::ranges::find(runner_words, command.words[i]) != runner_words.end()) {
      fill(command.words[i]);
    }
  }
  for (const std::string& name : runner_variables) {
    fill(command.env[name]);
    if (const std::string inherited =
            name == "PYTHONPATH" ? environment_value("PYTHONPATH").value_or("") : "";
        !inherited.empty()) {
      command.env[name] += ":" + inherited;
    }
  }
}

}  // namespace proctor
