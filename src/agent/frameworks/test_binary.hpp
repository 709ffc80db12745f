#pragma once

// The common part of frameworks whose tests are compiled into binaries that can list them.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/framework.hpp"

namespace proctor {

// An entry of the form "path/to/binary::test name". Without a name, it stands for all of the binary's tests.
struct BinaryEntry {
  std::string binary;
  std::string name;
};
BinaryEntry parse_binary_entry(const std::string& entry);

// One execution of a binary.
struct BinaryRun {
  Command command;                 // its last word is the binary
  std::string name;                // the test to run; empty for all of them
  std::vector<std::string> known;  // all tests of the binary, if it lists them
};

class BinaryFramework : public Framework {
 public:
  // Starts the binary with these arguments, and returns what it prints.
  using Query = std::function<Captured(const std::vector<std::string>& arguments)>;

  // Returns nothing if the binary does not list its tests.
  virtual std::optional<std::vector<std::string>> list_tests(const Query& query) const = 0;
  // A test passes only if the framework itself says so. A call to exit(0) halfway through is not a pass.
  virtual Attempt run_binary(Supervisor& supervisor, const TestRequest& request,
                             const BinaryRun& run) const = 0;

  Result<std::vector<std::string>> entry_words(const std::string& entry) const final;
  SuiteListing list(const EntryGroup& group) const final;
  std::unique_ptr<EntryRunner> make_runner(Supervisor& supervisor) const final;
};

}  // namespace proctor
