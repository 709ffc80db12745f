#pragma once

// CTest's rules for one test: its variables, its resources, and what its exit status and output mean.

#include <string>
#include <string_view>

#include "agent/frameworks/ctest_listing.hpp"
#include "record/attempt.hpp"

namespace proctor {

// Applies ENVIRONMENT and then ENVIRONMENT_MODIFICATION. Fails if a modification is malformed.
Result<> apply_ctest_environment(const CtestProcess& test, Command& command);

// Each requirement of a GPU in RESOURCE_GROUPS takes a device of its own, whatever its slots.
int gpus_needed(const CtestProcess& test);
// Sets the CTEST_RESOURCE_GROUP variables. Fails if the test needs more than `gpus` devices.
Result<> apply_resource_groups(const CtestProcess& test, int gpus, Command& command);

// A test's output as CTest's expressions see it: every line ends in one newline.
class CtestOutput {
 public:
  static constexpr size_t k_max_bytes = size_t{256} << 20U;

  // If the test has no expression, only the end of the output is kept.
  explicit CtestOutput(const CtestProcess& test);

  void append(std::string_view bytes);
  // Ends the last line.
  void finish();
  const std::string& text() const { return m_text; }
  bool overflowed() const { return m_overflowed; }
  // Returns the first of the expressions that matches, or null. One that CMake refuses never matches.
  const std::string* first_match(const std::vector<std::string>& expressions) const;

 private:
  void end_line();

  bool m_keeps_all;
  bool m_overflowed = false;
  bool m_line_is_open = false;
  std::string m_text;
};

// Judges a test whose process has ended by itself.
Attempt judge_ctest(const CtestProcess& test, ExitStatus status, const CtestOutput& output);

}  // namespace proctor
