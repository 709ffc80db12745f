#include "agent/frameworks/ctest_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/cmake_regex.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "process/secret_variables.hpp"

namespace proctor {
namespace {

// Nothing means that the variable is unset.
using VariableValue = std::optional<std::string>;

VariableValue value_for(const Command& command, const std::string& name) {
  if (const auto own = command.env.find(name); own != command.env.end()) {
    return own->second;
  }
  const bool is_withheld = std::ranges::count(command.without, name) > 0 || is_own_secret(name);
  return is_withheld ? std::nullopt : environment_value(name.c_str());
}

void set_variable(Command& command, const std::string& name, const VariableValue& value) {
  if (value) {
    command.env[name] = *value;
  } else {
    command.env.erase(name);
    command.without.push_back(name);
  }
}

// Returns nothing if the operation is none of those that extend a value.
std::optional<std::string> extended_value(const std::string& old, std::string_view operation,
                                          const std::string& added) {
  for (const auto& [kind, separator] : {std::pair{"string", ""}, {"path_list", ":"}, {"cmake_list", ";"}}) {
    const std::string between = old.empty() ? "" : separator;
    if (operation == fmt::format("{}_append", kind)) {
      return fmt::format("{}{}{}", old, between, added);
    }
    if (operation == fmt::format("{}_prepend", kind)) {
      return fmt::format("{}{}{}", added, between, old);
    }
  }
  return std::nullopt;
}

std::string in_capitals(std::string text) {
  std::ranges::transform(text, text.begin(),
                         [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  return text;
}

}  // namespace

Result<> apply_ctest_environment(const CtestProcess& test, Command& command) {
  for (const std::string& assignment : test.environment) {
    const size_t equals = assignment.find('=');
    set_variable(command, assignment.substr(0, equals),
                 equals == std::string::npos ? std::nullopt : VariableValue(assignment.substr(equals + 1)));
  }
  std::map<std::string, VariableValue> changed;
  for (const std::string& modification : test.modifications) {
    const size_t equals = modification.find('=');
    const size_t colon = modification.find(':', equals);
    const std::string name = modification.substr(0, equals);
    const std::string operation =
        colon == std::string::npos ? "" : modification.substr(equals + 1, colon - equals - 1);
    const std::string value = modification.substr(colon + 1);
    // As in CTest, extending a variable that was just unset starts from its earlier value.
    const auto known = changed.find(name);
    const VariableValue old =
        known != changed.end() && known->second ? known->second : value_for(command, name);
    if (operation == "reset") {
      changed.erase(name);
    } else if (operation == "set" || operation == "unset") {
      changed[name] = operation == "set" ? VariableValue(value) : std::nullopt;
    } else if (auto extended = extended_value(old.value_or(""), operation, value)) {
      changed[name] = std::move(extended);
    } else {
      return fail(
          ErrorKind::invalid_input,
          fmt::format("its ENVIRONMENT_MODIFICATION '{}' does not read NAME=OPERATION:VALUE with a known "
                      "operation",
                      modification));
    }
  }
  for (const auto& [name, value] : changed) {
    set_variable(command, name, value);
  }
  return {};
}

int gpus_needed(const CtestProcess& test) {
  int count = 0;
  for (const auto& group : test.resource_groups) {
    count += static_cast<int>(std::ranges::count_if(group, &ResourceNeed::is_gpu));
  }
  return count;
}

Result<> apply_resource_groups(const CtestProcess& test, int gpus, Command& command) {
  const int needed = gpus_needed(test);
  if (needed > gpus) {
    return fail(ErrorKind::unavailable, fmt::format("its RESOURCE_GROUPS need {}, and its stage has {}",
                                                    counted(static_cast<size_t>(needed), "GPU"), gpus));
  }
  int used = 0;
  for (size_t group = 0; needed > 0 && group < test.resource_groups.size(); ++group) {
    std::map<std::string, std::vector<std::string>> by_type;
    for (const ResourceNeed& need : test.resource_groups[group]) {
      if (need.is_gpu()) {
        by_type[need.type].push_back(fmt::format("id:{},slots:{}", used++, need.slots));
      }
    }
    const std::string variable = fmt::format("CTEST_RESOURCE_GROUP_{}", group);
    std::vector<std::string> types;
    for (const auto& [type, devices] : by_type) {
      types.push_back(type);
      command.env[fmt::format("{}_{}", variable, in_capitals(type))] = join(devices, ";");
    }
    command.env[variable] = join(types, ",");
  }
  set_variable(command, "CTEST_RESOURCE_GROUP_COUNT",
               used > 0 ? VariableValue(std::to_string(test.resource_groups.size())) : std::nullopt);
  return {};
}

CtestOutput::CtestOutput(const CtestProcess& test)
    : m_keeps_all(!test.pass_expressions.empty() || !test.fail_expressions.empty() ||
                  !test.skip_expressions.empty() || !test.timeout_expressions.empty()) {}

void CtestOutput::end_line() {
  while (m_line_is_open && m_text.ends_with('\r')) {
    m_text.pop_back();
  }
  m_text += '\n';
  m_line_is_open = false;
}

void CtestOutput::append(std::string_view bytes) {
  constexpr size_t k_end_bytes = 65536;
  constexpr std::string_view k_line_ends("\n\0", 2);
  while (!bytes.empty()) {
    const size_t end = std::min(bytes.find_first_of(k_line_ends), bytes.size());
    m_text += bytes.substr(0, end);
    m_line_is_open = m_line_is_open || end > 0;
    if (end < bytes.size()) {
      end_line();
    }
    bytes.remove_prefix(std::min(end + 1, bytes.size()));
  }
  if (m_text.size() > (m_keeps_all ? k_max_bytes : 2 * k_end_bytes)) {
    m_overflowed = m_keeps_all;
    m_text.erase(0, m_text.size() - k_end_bytes);
  }
}

void CtestOutput::finish() {
  if (m_line_is_open) {
    end_line();
  }
}

const std::string* CtestOutput::first_match(const std::vector<std::string>& expressions) const {
  const auto found = std::ranges::find_if(expressions, [&](const std::string& expression) {
    const auto regex = CmakeRegex::compile(expression);
    return regex && regex->found_in(m_text);
  });
  return found == expressions.end() ? nullptr : &*found;
}

Attempt judge_ctest(const CtestProcess& test, ExitStatus status, const CtestOutput& output) {
  const auto failure = [](std::string reason) {
    return Attempt{.outcome = Outcome::failed, .reason = std::move(reason)};
  };
  // No property excuses a crash.
  if (status.signal != 0) {
    return failure(to_string(status));
  }
  if (output.overflowed()) {
    return failure("it printed more than 256 MiB, which is too much to match its expressions against");
  }
  if (const std::string* skip = output.first_match(test.skip_expressions)) {
    return {.outcome = Outcome::skipped, .reason = fmt::format("its output matches '{}'", *skip)};
  }
  if (test.skip_code == status.code) {
    return {.outcome = Outcome::skipped, .reason = to_string(status)};
  }
  std::string problem;
  if (const std::string* bad = output.first_match(test.fail_expressions)) {
    problem = fmt::format("its output matches the FAIL_REGULAR_EXPRESSION '{}'", *bad);
  } else if (test.pass_expressions.empty()) {
    problem = status.is(0) ? "" : to_string(status);
  } else if (output.first_match(test.pass_expressions) == nullptr) {
    problem =
        fmt::format("its output lacks the PASS_REGULAR_EXPRESSION '{}'", join(test.pass_expressions, ";"));
  }
  if (problem.empty() != test.will_fail) {
    return {.outcome = Outcome::passed};
  }
  return failure(test.will_fail ? "it succeeded, but has WILL_FAIL" : problem);
}

}  // namespace proctor
