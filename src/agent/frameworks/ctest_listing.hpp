#pragma once

// Asks CTest for the tests of a build folder, with all their properties.

#include <optional>
#include <string>
#include <vector>

#include "plan/ctest_suite.hpp"
#include "process/process.hpp"

namespace proctor {

// What a test's RESOURCE_GROUPS ask for.
struct ResourceNeed {
  std::string type;
  int slots = 1;

  bool is_gpu() const { return type.find("gpu") != std::string::npos; }
};

// How one test is started and judged.
struct CtestProcess {
  std::vector<std::string> words;  // empty if CTest did not find the program
  std::string dir;
  std::vector<std::string> environment;
  std::vector<std::string> modifications;
  std::vector<std::string> required_files;
  std::vector<std::vector<ResourceNeed>> resource_groups;
  std::optional<Seconds> timeout;
  std::vector<std::string> pass_expressions;
  std::vector<std::string> fail_expressions;
  std::vector<std::string> skip_expressions;
  std::vector<std::string> timeout_expressions;  // once one matches, the test has `timeout_after_match` left
  Seconds timeout_after_match{};
  std::optional<int> skip_code;
  bool will_fail = false;
  bool is_awaited = false;  // it sets up a fixture, or another test depends on it
};

struct CtestListing {
  CtestSuite suite;
  std::vector<CtestProcess> processes;  // in the suite's order
  std::string configuration;
  std::optional<Seconds> default_timeout;
};

// Reads the output of `ctest --show-only=json-v1`.
Result<CtestListing> parse_ctest_listing(std::string_view output);

// The configurations of a build folder, if its generator has several.
std::vector<std::string> ctest_configurations(const std::string& build_folder);

// `ctest` starts CTest in the build folder. Fails if the suite has no test. The listing ends when `abort_fd`
// becomes readable.
Result<CtestListing> list_ctest(const Command& ctest, int abort_fd = -1);

// The words before `ctest` itself, such as those that enter a container. They go before each test too.
std::vector<std::string> ctest_wrapper(const std::vector<std::string>& words);

}  // namespace proctor
