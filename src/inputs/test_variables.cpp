#include "inputs/test_variables.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "executor/common/request_builder.hpp"
#include "process/secret_variables.hpp"

namespace proctor {
namespace {

// These count for every kind of runner, because a plain command may start any framework.
const std::vector<std::string> k_steering_variables{
    "PYTEST_*",         "GTEST_*",        "CTEST_*",          "TESTBRIDGE_*",   "TEST_TOTAL_SHARDS",
    "TEST_SHARD_INDEX", "PYTHONPATH",     "PYTHONHOME",       "PYTHONOPTIMIZE", "PYTHONWARNINGS",
    "PYTHONDEVMODE",    "PYTHONHASHSEED", "PYTHONNOUSERSITE", "PYTHONSAFEPATH", "PYTHONUTF8",
    "LD_LIBRARY_PATH",  "*SAN_OPTIONS"};
// pytest sets these to tell its tests about itself, and Proctor may be one of those tests.
const std::vector<std::string> k_informing_variables{"PYTEST_CURRENT_TEST", "PYTEST_VERSION",
                                                     "PYTEST_XDIST_WORKER*", "PYTEST_XDIST_TESTRUNUID"};

}  // namespace

std::map<std::string, std::string> input_variables(const std::set<std::string>& patterns,
                                                   const std::string& root, const Config& config,
                                                   const StageDefinition& stage, const Runner& runner) {
  Environment seen = base_command(root, stage, runner).env;
  const auto& sandbox = config.operator_settings.sandbox;
  for (const auto& [name, value] : sandbox ? sandbox->env : Environment{}) {
    seen.emplace(name, "a folder of the run");
  }
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const std::string name(text.substr(0, text.find('=')));
    const std::string value(text.substr(std::min(name.size() + 1, text.size())));
    if (name == "PYTHONPATH" && runner.env.contains(name) && !value.empty()) {
      seen[name] += ":" + value;
    } else if (!is_own_secret(name)) {
      seen.emplace(name, value);
    }
  }
  const std::vector<std::string> named(patterns.begin(), patterns.end());
  std::map<std::string, std::string> digests;
  for (const auto& [name, value] : seen) {
    const bool steers = any_wildcard_matches(k_steering_variables, name) &&
                        !any_wildcard_matches(k_informing_variables, name);
    if (steers || any_wildcard_matches(named, name)) {
      digests[name] = sha256(name + "=" + without_root(value, root));
    }
  }
  return digests;
}

std::string without_root(std::string_view text, const std::string& root) {
  const auto continues_name = [](char c) { return is_alphanumeric(c) || contains("-_.+", {&c, 1}); };
  std::string result;
  for (size_t at = 0; (at = text.find(root)) != std::string_view::npos && !root.empty();) {
    const size_t end = at + root.size();
    const bool is_whole =
        (at == 0 || !continues_name(text[at - 1])) && (end == text.size() || !continues_name(text[end]));
    result.append(text.substr(0, at)).append(is_whole ? std::string(1, '\0') : root);
    text.remove_prefix(end);
  }
  return result.append(text);
}

}  // namespace proctor
