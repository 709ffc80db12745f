#include "agent/frameworks/ctest_listing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "agent/frameworks/discovery.hpp"
#include "agent/frameworks/test_process.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

using Texts = std::vector<std::string>;

class CtestProperties {
 public:
  explicit CtestProperties(const Json& test) {
    if (const auto all = test.find("properties"); all != test.end()) {
      for (const Json& property : *all) {
        m_values[property.at("name").get<std::string>()] = &property.at("value");
      }
    }
  }

  const Json* find(const std::string& name) const {
    const auto found = m_values.find(name);
    return found == m_values.end() ? nullptr : found->second;
  }

  template <typename T>
  void read(const std::string& name, T& value) const {
    if (const Json* json = find(name)) {
      from_json_value(*json, value);
    }
  }

 private:
  std::map<std::string, const Json*> m_values;
};

CtestTest read_ctest_test(const Json& json, const CtestProperties& properties) {
  CtestTest test{.name = json.at("name").get<std::string>()};
  properties.read("LABELS", test.labels);
  properties.read("FIXTURES_SETUP", test.sets_up);
  properties.read("FIXTURES_CLEANUP", test.cleans_up);
  properties.read("FIXTURES_REQUIRED", test.fixtures);
  properties.read("RESOURCE_LOCK", test.locks);
  properties.read("PROCESSORS", test.processors);
  properties.read("COST", test.cost);
  properties.read("RUN_SERIAL", test.serial);
  properties.read("DISABLED", test.disabled);
  return test;
}

CtestProcess read_ctest_process(const Json& json, const CtestProperties& properties) {
  CtestProcess process{.words = json.value("command", Texts{})};
  properties.read("WORKING_DIRECTORY", process.dir);
  properties.read("ENVIRONMENT", process.environment);
  properties.read("ENVIRONMENT_MODIFICATION", process.modifications);
  properties.read("REQUIRED_FILES", process.required_files);
  properties.read("TIMEOUT", process.timeout);
  properties.read("PASS_REGULAR_EXPRESSION", process.pass_expressions);
  properties.read("FAIL_REGULAR_EXPRESSION", process.fail_expressions);
  properties.read("SKIP_REGULAR_EXPRESSION", process.skip_expressions);
  properties.read("SKIP_RETURN_CODE", process.skip_code);
  properties.read("WILL_FAIL", process.will_fail);
  if (const Json* after_match = properties.find("TIMEOUT_AFTER_MATCH")) {
    from_json_value(after_match->at("timeout"), process.timeout_after_match);
    from_json_value(after_match->at("regex"), process.timeout_expressions);
  }
  if (const Json* groups = properties.find("RESOURCE_GROUPS")) {
    for (const Json& group : *groups) {
      auto& needs = process.resource_groups.emplace_back();
      for (const Json& need : group.at("requirements")) {
        needs.push_back({need.at(".type").get<std::string>(), need.at("slots").get<int>()});
      }
    }
  }
  return process;
}

Texts gpu_resources_of(const CtestProcess& process) {
  Texts types;
  for (const auto& group : process.resource_groups) {
    for (const ResourceNeed& need : group) {
      if (need.is_gpu()) {
        types.push_back(need.type);
      }
    }
  }
  return types;
}

CtestListing read_ctest_model(const Json& model) {
  std::vector<CtestTest> tests;
  std::vector<CtestProcess> processes;
  std::vector<Texts> dependencies;
  std::map<std::string, std::vector<size_t>> by_name;
  std::string configuration;
  for (const Json& json : model.at("tests")) {
    const CtestProperties properties(json);
    by_name[json.at("name").get<std::string>()].push_back(tests.size());
    tests.push_back(read_ctest_test(json, properties));
    processes.push_back(read_ctest_process(json, properties));
    processes.back().is_awaited = !tests.back().sets_up.empty();
    tests.back().gpu_resources = gpu_resources_of(processes.back());
    properties.read("DEPENDS", dependencies.emplace_back());
    configuration = json.value("config", configuration);
  }
  for (size_t test = 0; test < tests.size(); ++test) {
    for (const std::string& name : dependencies[test]) {
      // If several tests have the name, CTest waits for the first.
      if (const auto& named = by_name[name]; !named.empty()) {
        tests[test].depends.push_back(named.front());
        // A clean-up depends on all the users of its fixture, and none of them starts anything for it.
        processes[named.front()].is_awaited |= tests[test].cleans_up.empty();
      }
    }
  }
  return {CtestSuite(std::move(tests)), std::move(processes), configuration};
}

// Returns the rest of the first line that starts with `key`.
std::string value_in_file(const std::string& path, std::string_view key) {
  const std::string text = read_file(path).value_or("");
  for (const std::string_view line : lines(text)) {
    if (line.starts_with(key)) {
      return std::string(trim(line.substr(key.size())));
    }
  }
  return "";
}

std::string option_value(const Texts& words, const Texts& options) {
  std::string value;
  for (size_t i = ctest_wrapper(words).size(); i < words.size(); ++i) {
    for (const std::string& option : options) {
      if (words[i] == option && i + 1 < words.size()) {
        value = words[i + 1];
      } else if (words[i].starts_with(option + "=")) {
        value = words[i].substr(option.size() + 1);
      }
    }
  }
  return value;
}

// Without a configuration that the build has, CTest leaves most tests out of its listing without a word.
Result<> check_ctest_configuration(const Command& ctest) {
  const Texts known = ctest_configurations(ctest.dir);
  const std::string chosen = option_value(ctest.words, {"-C", "--build-config"});
  if (known.empty() || std::ranges::any_of(known, [&](const std::string& name) {
        return equal_ignoring_case(name, chosen);
      })) {
    return {};
  }
  return fail(ErrorKind::invalid_input,
              fmt::format("the build has the configurations {}; choose one in the runner, as in 'command: "
                          "[ctest, -C, {}]'",
                          join(known, ", "), known.front()));
}

std::optional<Seconds> default_ctest_timeout(const Command& ctest) {
  std::string seconds = option_value(ctest.words, {"--timeout"});
  for (const char* file : {"/CTestConfiguration.ini", "/DartConfiguration.tcl"}) {
    seconds = seconds.empty() ? value_in_file(ctest.dir + file, "TimeOut:") : seconds;
  }
  const double value = parse_number(seconds).value_or(0);
  return value > 0 ? std::optional(Seconds(value)) : std::nullopt;
}

}  // namespace

Result<CtestListing> parse_ctest_listing(std::string_view output) {
  // Scripts that CTest includes may print messages before the JSON and after it.
  const size_t start = output.starts_with("{\n") ? 0 : output.find("\n{\n");
  const size_t end = output.rfind("\n}");
  const auto model = parse_json(start < end ? output.substr(start, end + 2 - start) : output);
  if (!model || !model->is_object()) {
    return fail(ErrorKind::unavailable,
                "ctest --show-only=json-v1 printed no JSON; it needs CMake 3.14 or later");
  }
  const auto unknown_form = [](const std::exception& error) {
    return fail(ErrorKind::unavailable, fmt::format("CTest's listing has an unknown form: {}", error.what()));
  };
  try {
    return read_ctest_model(*model);
  } catch (const Json::exception& error) {
    return unknown_form(error);
  } catch (const std::invalid_argument& error) {
    return unknown_form(error);
  }
}

std::vector<std::string> ctest_configurations(const std::string& build_folder) {
  const std::string cache = build_folder + "/CMakeCache.txt";
  if (!contains(value_in_file(cache, "CMAKE_GENERATOR:"), "Multi-Config")) {
    return {};
  }
  const std::string types = value_in_file(cache, "CMAKE_CONFIGURATION_TYPES:");
  const auto names = split(std::string_view(types).substr(types.find('=') + 1), ';');
  return types.empty() ? Texts{} : Texts(names.begin(), names.end());
}

Result<CtestListing> list_ctest(const Command& ctest, int abort_fd) {
  std::error_code error;
  if (!std::filesystem::is_directory(ctest.dir, error)) {
    return fail(ErrorKind::not_found,
                fmt::format("there is no build folder '{}'; build the project, or change "
                            "the runner's 'dir'",
                            ctest.dir));
  }
  if (const auto checked = check_ctest_configuration(ctest); !checked) {
    return fail(checked.error());
  }
  const auto answer = capture(with_words(ctest, {"--show-only=json-v1"}), k_discovery_timeout, abort_fd);
  if (!answer || !answer->succeeded()) {
    return fail(answer ? discovery_failure("ctest", *answer) : answer.error());
  }
  auto listing = parse_ctest_listing(answer->out);
  if (listing && listing->suite.size() == 0) {
    return fail(
        ErrorKind::not_found,
        fmt::format("CTest finds no test in '{}', which must be a configured build folder", ctest.dir));
  }
  if (listing) {
    listing->default_timeout = default_ctest_timeout(ctest);
  }
  return listing;
}

std::vector<std::string> ctest_wrapper(const std::vector<std::string>& words) {
  const auto program = std::ranges::find_if(words, [](const std::string& word) {
    const std::string name = std::filesystem::path(word).filename().string();
    return name == "ctest" || name == "ctest3";
  });
  return program == words.end() ? Texts{} : Texts(words.begin(), program);
}

}  // namespace proctor
