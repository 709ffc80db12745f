#pragma once

// Asks pytest which tests it has, without running any.

#include <string>
#include <vector>

#include "process/process.hpp"

namespace proctor {

// Importing a large framework takes minutes on a cold network file system.
inline constexpr Seconds k_discovery_timeout{600};

// Explains why a tool did not list its tests.
Error discovery_failure(const std::string& tool, const Captured& answer);

struct PytestCollection {
  struct FileProblem {
    std::string path;
    std::string reason;
  };

  std::vector<std::string> cases;    // relative to the command's folder
  std::vector<FileProblem> broken;   // files that could not be collected
  std::vector<FileProblem> skipped;  // files that skipped themselves, so that their tests are unknown
};

// `arguments` are pytest's paths and options. `entries` are written into the file that `{list}` names in the
// command.
Result<PytestCollection> collect_pytest(Command command, const std::vector<std::string>& arguments,
                                        const std::vector<std::string>& entries);

// Returns the first `most` of the `sorted` cases that lie within the target.
std::vector<std::string> sorted_cases_within(const std::vector<std::string>& sorted,
                                             const std::string& target, size_t most);

}  // namespace proctor
