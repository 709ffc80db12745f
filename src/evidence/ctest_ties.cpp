#include "evidence/ctest_ties.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "plan/ctest_entry.hpp"

namespace proctor {
namespace {

// Returns an empty text unless the line begins a command.
std::string cmake_command_name(std::string_view line) {
  const size_t open = line.find('(');
  const std::string_view name = open == std::string_view::npos ? "" : trim(line.substr(0, open));
  return std::ranges::all_of(name, [](char c) { return is_alphanumeric(c) || c == '_'; }) ? lower(name) : "";
}

}  // namespace

void CtestTies::Role::add(std::string_view command, bool lists_names) {
  commands += command;
  may_name_any = may_name_any || !lists_names || contains(command, "${");
}

// A name with other characters may be spelled differently in a list than in CMake.
bool CtestTies::Role::may_have(const std::string& entry) const {
  const auto is_plain = [](char c) { return is_alphanumeric(c) || contains("_-.:/+", {&c, 1}); };
  return !commands.empty() && (may_name_any || contains(commands, entry) ||
                               !std::ranges::all_of(entry, is_plain) || is_open_ctest_entry(entry));
}

void CtestTies::read_command(std::string_view name, std::string_view command) {
  const bool lists_names = name == "set_tests_properties" || name == "set_property";
  // Commands of the build take this word too.
  const bool depends = contains(command, "DEPENDS") &&
                       (name == "set_property" ? contains(command, "TEST") : contains(name, "test"));
  const bool cleans = contains(command, "FIXTURES_CLEANUP");
  if (depends || cleans || contains(command, "FIXTURES_SETUP")) {
    m_providers.add(command, lists_names);
  }
  if (depends || contains(command, "FIXTURES_REQUIRED")) {
    m_users.add(command, lists_names);
  }
  if (cleans) {
    m_cleaners.add(command, lists_names);
  }
}

void CtestTies::read(std::string_view cmake_file) {
  std::string name;
  std::string command;
  for (const std::string_view line : lines(cmake_file)) {
    if (std::string next = cmake_command_name(line); !next.empty()) {
      read_command(name, command);
      name = std::move(next);
      command.clear();
    }
    if (!trim(line).starts_with('#')) {
      command.append(line) += '\n';
    }
  }
  read_command(name, command);
}

CtestTies::Reach CtestTies::reach_of(const std::string& entry) const {
  if (m_cleaners.may_have(entry)) {
    return Reach::all_tied;
  }
  return m_users.may_have(entry) ? Reach::providers : Reach::none;
}

bool CtestTies::is_within(Reach reach, const std::string& entry) const {
  return (reach != Reach::none && m_providers.may_have(entry)) ||
         (reach == Reach::all_tied && m_users.may_have(entry));
}

}  // namespace proctor
