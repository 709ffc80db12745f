#pragma once

// The common part of frameworks whose tests are compiled into binaries that can list them.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/framework.hpp"
#include "agent/frameworks/binary_report.hpp"

namespace proctor {

// An entry of the form "path/to/binary::test name". Without a name, it stands for all of the binary's tests.
struct BinaryEntry {
  std::string binary;
  std::string name;
};
BinaryEntry parse_binary_entry(const std::string& entry);

// The tests for one execution of a binary.
struct BinarySelection {
  std::vector<std::string> names;         // empty for those that the binary runs by default
  const std::vector<std::string>& known;  // all tests of the binary, if it lists them
};

// How one process of a binary ended.
struct BinaryEnding {
  std::string report;  // the text of its report file
  ExitStatus status;
  std::string skip_reason;      // from a line "SKIPPED: reason"
  bool failed_outside = false;  // a line of its output said that something failed outside the tests
};

// What a line of a binary's output suggests. A test can print any line, so this never makes a test pass.
struct OutputHint {
  std::string_view started;  // the test that begins here
  bool ended = false;
  bool failed_outside = false;
};

class BinaryFramework : public Framework {
 public:
  // Starts the binary with these arguments, and returns what it prints.
  using Query = std::function<Captured(const std::vector<std::string>& arguments)>;

  enum class Listed { all, run_by_default };

  // Returns nothing if the binary does not list its tests.
  virtual std::optional<std::vector<std::string>> list_tests(const Query& query, Listed which) const = 0;
  // The variables through which the environment could keep tests from running.
  virtual std::vector<std::string> selection_variables() const = 0;
  virtual std::vector<std::string> arguments(const BinarySelection& selection) const = 0;
  // The path of the report file is joined to this option.
  virtual std::string report_option() const = 0;
  // A test passes only if the report says so. A call to exit(0) halfway through is not a pass.
  virtual BinaryReport read_report(const BinarySelection& selection, const BinaryEnding& ending) const = 0;
  virtual OutputHint read_line(std::string_view /*line*/) const { return {}; }
  // True if the framework holds back what the tests print when it runs several of them.
  virtual bool delays_output() const { return false; }

  // Returns the runner's command with the binary as its last word, and without inherited selections.
  Command binary_command(const Command& runner, const std::string& binary) const;

  Result<std::vector<std::string>> entry_words(const std::string& entry) const final;
  SuiteListing list(const EntryGroup& group) const final;
  std::unique_ptr<EntryRunner> make_runner(Supervisor& supervisor) const final;
};

}  // namespace proctor
