#pragma once

// One execution of a GoogleTest or Catch2 binary, under whatever launcher the runner's command names.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/frameworks/test_binary.hpp"

namespace proctor {

struct TestBinary {
  const BinaryFramework& framework;
  Command command;                 // its last word is the binary
  std::vector<std::string> known;  // all of its tests, if it lists them
  bool has_ranks = false;          // true if the command starts it more than once
};

struct BinaryExecution {
  BinaryReport report;
  ExitStatus status;
  std::optional<Attempt> stopped;  // set if it did not start, timed out or was cancelled
  std::string last_started;        // the last test that began, going by the output alone
  // The end of what each test printed. The empty name has the rest of the output.
  std::map<std::string, std::string> printed;
};

// Runs these tests, or the binary's default ones if `names` is empty. If there is one name and the binary
// exits before it reports, the report gives that test the outcome that the exit means.
BinaryExecution execute_binary(Supervisor& supervisor, const TestRequest& request, const TestBinary& binary,
                               const std::vector<std::string>& names, Seconds timeout);

// Returns the last lines of a test's output, as many as a case keeps.
std::string end_of_case_output(std::string_view output);

}  // namespace proctor
