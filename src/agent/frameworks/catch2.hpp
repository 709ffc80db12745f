#pragma once

// The `catch2` framework, for Catch2 2 and 3. This header shows its pure parts to tests.

#include <string>
#include <string_view>
#include <vector>

#include "agent/frameworks/test_binary.hpp"

namespace proctor {

std::vector<std::string> parse_catch2_listing(std::string_view output);

// The arguments that select exactly `name` among the `known` tests, although Catch2 reads some characters as
// wildcards.
std::vector<std::string> catch2_selection(const std::string& name, const std::vector<std::string>& known);

// What Catch2's console reporter has written so far.
struct Catch2Output {
  std::string totals;  // its last line of totals
  bool has_failure = false;
  bool in_test_text = false;  // the lines after a test's heading hold its name and messages

  void read(std::string_view line);
};

Attempt judge_catch2(ExitStatus status, const Catch2Output& output, const std::string& skip_reason);

// Reads as much of the XML reporter's file as was written.
BinaryReport read_catch2_xml(const BinaryEnding& ending);

}  // namespace proctor
