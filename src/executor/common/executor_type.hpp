#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "process/process.hpp"
#include "schedule/executor.hpp"

namespace proctor {

// What an executor is told about the run that it serves.
struct RunContext {
  const Plan& plan;
  const Inventory& inventory;  // this machine's GPUs; empty for a remote executor
  // The new run's header, or the stored header of a run that is being resumed.
  const RunHeader& header;
  std::string root;            // of the project
  std::optional<size_t> jobs;  // from -j
  bool echo = false;           // send the tests' output as it comes
};

// A shell for `run --debug`.
struct ShellRequest {
  const Plan& plan;
  const PlannedStage& stage;
  const Inventory& inventory;
  Command shell;  // with the stage's folder and environment
  bool high_priority = false;
  std::function<void(const std::string&)> say;  // prints a line for the user
  std::string root;                             // of the project
  std::string state;                            // the store's folder
};

// A command whose output says what a stage's tests will find where they run.
struct StageProbe {
  const Config& config;
  const StageDefinition& stage;
  Command probe;
  Seconds timeout{};
  std::string root;   // of the project
  std::string state;  // the store's folder
};

// Where a stage would run, as far as the settings tell.
struct Route {
  std::vector<std::string> clusters;   // by preference; empty unless the executor has several
  std::optional<std::string> refusal;  // why it can run nowhere
};

// One way of running tests, as --executor names it. It creates the Executor for a run, and does what needs no
// run, such as checking the settings. No other code asks which type it has.
class ExecutorType {
 public:
  virtual ~ExecutorType() = default;

  virtual const ExecutorInfo& info() const = 0;
  // Reports what would stop a run, or would have no effect in one. `state` is the store's folder.
  virtual void check(const Config& /*config*/, const std::string& /*state*/, bool /*high_priority*/,
                     Diagnostics& /*diagnostics*/) const {}
  // The clusters that the executor uses. This machine is among them only as one of several.
  virtual std::vector<ClusterSpec> clusters(const OperatorSettings& /*settings*/) const { return {}; }
  virtual Route route(const Config& /*config*/, const StageDefinition& /*stage*/) const { return {}; }
  // Returns the executor's settings that affect this stage's results. They become part of the fingerprints.
  // Returns nothing if the results must not be reused.
  virtual std::optional<std::vector<std::string>> reuse_terms(const Config& config,
                                                              const StageDefinition& stage) const = 0;

  virtual Result<std::unique_ptr<Executor>> create(const RunContext& context) const = 0;
  // Returns the command that runs the probe where the stage's tests run, and passes on its output and its
  // exit status. It may have to wait for a place there.
  virtual Result<Command> probe_command(const StageProbe& request) const { return request.probe; }
  // Runs the shell on this terminal, holding the resources that a test of the stage would get.
  virtual Result<ExitStatus> run_shell(const ShellRequest& request) const = 0;
  // Ends whatever is left of a run whose process died, and which will not be resumed.
  virtual Result<> cancel_abandoned(const OperatorSettings& /*settings*/, const RunHeader& /*run*/) const {
    return {};
  }
};

}  // namespace proctor
