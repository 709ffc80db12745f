#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace proctor {

// Each of these programs spells a test's name in its own way.
enum class JunitWriter { proctor, ctest, gtest, other };

struct JunitFailure {
  JunitWriter writer = JunitWriter::other;
  std::string suite;
  std::string classname;
  std::string name;
  std::string error;  // the message, and the lines of the output that say what went wrong
  std::string output;
  // Only Proctor gives these, for a stage that took any GPU.
  std::string gpu;
  std::string device;  // empty if the stage used several models
};

// Returns the test cases that failed. `text` is in UTF-8.
Result<std::vector<JunitFailure>> parse_junit_failures(std::string_view text);

}  // namespace proctor
