#pragma once

// What Proctor knows of the command lines and output of Catch2 and GoogleTest.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/attempt_log.hpp"
#include "agent/protocol.hpp"

namespace proctor {

std::span<const RunnerKind> runner_kinds();

// An entry "path/to/binary::test name". Without a name it stands for all of the binary's tests.
struct BinaryEntry {
  std::string binary;
  std::string name;
};
BinaryEntry parse_binary_entry(const std::string& entry);

// The entry's own program and arguments, without the runner's words. Empty for pytest.
Result<std::vector<std::string>> entry_words(const std::string& kind, const std::string& entry);

// Select exactly `name`, although the frameworks read some of its characters as wildcards.
std::vector<std::string> catch2_selection(const std::string& name, const std::vector<std::string>& known);
std::string gtest_selection(const std::string& name, const std::vector<std::string>& known);

std::vector<std::string> parse_catch2_listing(std::string_view output);
std::vector<std::string> parse_gtest_listing(std::string_view output);

// A framework's test passes only if the framework says so too: exit(0) halfway is not a pass.
Attempt judge_command(ExitStatus status, const AttemptLog& log);
Attempt judge_catch2(ExitStatus status, const AttemptLog& log);
Attempt judge_gtest(ExitStatus status, const AttemptLog& log, const std::string& xml_report);

}  // namespace proctor
