#pragma once

// Asks pytest and CTest which tests they have, without running any.

#include <string>
#include <vector>

#include "process/process.hpp"

namespace proctor {

struct PytestCollection {
  struct Trouble {
    std::string path;
    std::string reason;
  };

  std::vector<std::string> cases;  // relative to the command's folder
  std::vector<Trouble> broken;     // files that could not be collected
  std::vector<Trouble> skipped;    // files that skipped themselves, so that their tests are unknown
};

// `arguments` are paths and options. `entries` go into the file that `{list}` names in the command.
Result<PytestCollection> collect_pytest(Command command, const std::vector<std::string>& arguments,
                                        const std::vector<std::string>& entries);

struct CtestSuite {
  std::vector<std::string> tests;
  std::vector<std::string> disabled;
  bool needs_order = false;  // it has fixtures, locks or serial tests, which only one ctest process honours
};

Result<CtestSuite> list_ctest(const std::string& build_folder);

}  // namespace proctor
