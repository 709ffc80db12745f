#pragma once

// The port for a test framework: listing a suite's tests, running one, and reading its result. The modules
// that implement it, and the registry that names them, are in agent/frameworks.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/protocol.hpp"
#include "base/diagnostics.hpp"
#include "base/result.hpp"
#include "catalog/config.hpp"
#include "catalog/resource_match.hpp"

namespace proctor {

class Supervisor;

// Runs one framework's entries inside an agent. It lives as long as the agent does, so it may keep a cache.
class EntryRunner {
 public:
  virtual ~EntryRunner() = default;

  // Fills in `cases` if the entry has any, and otherwise the outcome and reason of `attempt`. The agent adds
  // the duration, the leaks and what the log says.
  virtual AttemptReport run(const TestRequest& request) = 0;

  // A runner may keep its process after `run`, if the controller has announced a further request for it. The
  // agent then passes that request to `run` at once, or else calls `kill_process`.
  virtual std::optional<TestRequest> announced_request() const { return std::nullopt; }
  virtual void kill_process() {}
};

// Entries that are started alike, and so can be looked up together.
struct EntryGroup {
  Command command;     // the runner's words, folder and environment
  std::string folder;  // the runner's folder as the project names it, for messages
  std::vector<std::string> entries;
  std::vector<std::string> runner_variables;  // as in TestRequest
  std::vector<std::string> markers;           // those that the listing should look for
};

// What a framework says about a group of entries without running them.
struct SuiteListing {
  struct Problem {
    std::string entry;  // empty if the problem concerns the whole runner
    std::string message;
    Severity severity = Severity::error;
  };

  std::vector<Problem> problems;
  // A framework whose entries have no cases leaves these two empty.
  std::vector<std::string> cases;
  std::map<std::string, bool> listed_in_full;  // for each entry, whether `cases` holds all of its cases
  std::vector<CaseTraits> traits;              // of the `cases`, if `resources` rules can match them
};

class Framework {
 public:
  virtual ~Framework() = default;

  // The name that a runner's `kind` gives, and what planning needs to know.
  virtual RunnerKind kind() const = 0;
  // The entry's own program and arguments, which follow the runner's words. They are empty if the runner's
  // words name the program. Fails if the entry is malformed.
  virtual Result<std::vector<std::string>> entry_words(const std::string& entry) const = 0;
  // Looks the entries up in the suite. This may start programs, but it runs no test.
  virtual SuiteListing list(const EntryGroup& group) const = 0;
  // The runner starts its processes through `supervisor`.
  virtual std::unique_ptr<EntryRunner> make_runner(Supervisor& supervisor) const = 0;
};

// Finds a framework by the name of its kind. Returns null if there is none.
using FrameworkLookup = std::function<const Framework*(const std::string& kind)>;

}  // namespace proctor
