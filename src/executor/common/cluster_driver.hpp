#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "executor/common/executor_type.hpp"

namespace proctor {

// What Proctor can do with a cluster of one kind. The operations mean what those of ExecutorType mean, but
// take their settings from `cluster`, since a run may use several clusters of a kind. A stage's options and
// image there come from `job_options` and `image_of`.
//
// In a run on several clusters, each gets a header with a token and a `resume_folder` of its own.
class ClusterDriver {
 public:
  virtual ~ClusterDriver() = default;

  virtual const ExecutorInfo& info() const = 0;
  virtual void check(const ClusterSpec& /*cluster*/, bool /*high_priority*/,
                     Diagnostics& /*diagnostics*/) const {}
  // Why the stage can never run on the cluster. This asks the cluster nothing, because planning calls it.
  virtual std::optional<std::string> shortfall(const ClusterSpec& cluster,
                                               const StageDefinition& stage) const = 0;
  virtual std::optional<std::vector<std::string>> reuse_terms(const ClusterSpec& cluster,
                                                              const StageDefinition& stage) const = 0;

  // Does not wait for the cluster, which may be down while others work.
  virtual Result<std::unique_ptr<Executor>> create(const ClusterSpec& cluster,
                                                   const RunContext& context) const = 0;
  virtual Result<Command> probe_command(const ClusterSpec& cluster, const StageProbe& request) const = 0;
  virtual Result<ExitStatus> run_shell(const ClusterSpec& cluster, const ShellRequest& request) const = 0;
  virtual Result<> cancel_abandoned(const ClusterSpec& cluster, const RunHeader& run) const = 0;
  // Asks whether the cluster answers and would accept a job with these settings. It starts nothing.
  virtual Result<> try_cluster(const ClusterSpec& cluster) const = 0;
};

// The folder on this machine in which a remote executor keeps the state of the run. It may not exist yet.
std::string journal_folder(const RunContext& context);

// Why no batch system can give the stage a job.
std::optional<std::string> job_shortfall(const StageDefinition& stage);

}  // namespace proctor
