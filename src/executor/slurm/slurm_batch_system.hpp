#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "executor/cluster/batch_system.hpp"
#include "executor/cluster/call_queue.hpp"
#include "executor/remote/remote.hpp"
#include "executor/slurm/client.hpp"
#include "executor/slurm/commands.hpp"
#include "executor/slurm/container.hpp"

namespace proctor {

// What the jobs of one run have in common.
struct SlurmRun {
  ClusterSpec cluster;
  std::string token;
  // The clusters that --clusters may send its jobs to, as far as is known before any is submitted. An empty
  // name stands for the default cluster.
  std::set<std::string> named_clusters;
  ContainerMounts mounts;
  std::vector<std::string> sandbox;  // the server's, if tests run inside it
  // With a shared file system, the batch script of every job. It must run its arguments.
  std::string script;
  std::shared_ptr<Remote> remote;  // without a shared file system
};

// The clusters that the environment and these options name, or else the empty name.
std::set<std::string> named_clusters(const ClusterSpec& cluster, const JobOptions& options);

// Asks whether Slurm would accept the request, and submits nothing. Fails with sbatch's message.
Result<> try_request(const ClusterSpec& cluster, const JobRequest& request);

// Drives sbatch, squeue and scancel. Each job's comment holds the run's token and the job's name, so that the
// job can be found again if its id is lost.
class SlurmBatchSystem final : public BatchSystem {
 public:
  explicit SlurmBatchSystem(SlurmRun run);

  std::future<Submission> submit(JobRequest request) override;
  std::future<Result<std::vector<JobStatus>>> list() override;
  std::future<Result<>> cancel(std::vector<std::string> ids) override;

  const BatchNames& names() const override { return m_names; }
  std::string cancel_line(const std::vector<std::string>& ids) const override;
  JobSettings settings_for(const StageDefinition& stage) const override;
  std::vector<std::string> launcher(const StageDefinition& stage, int tasks) const override;

 private:
  // The words of the stage's container, if the srun that starts the ranks can start it too.
  std::vector<std::string> container_of_launcher(const StageDefinition& stage) const;

  // These run on the queue's thread.
  Submission run_sbatch(const JobRequest& request);
  SubmitError explain_refusal(const JobRequest& request, const Captured& answer);
  Result<std::vector<QueueRow>> read_queue();
  std::optional<Seconds> longest_limit_of(const QueueRow& row);
  std::string note_job(const std::string& id, const std::string& name);

  BatchNames m_names{"Slurm", "srun", "scancel", "slurm"};
  const SlurmRun m_run;
  const SlurmClient m_client;
  const std::string m_tag;
  // These are used only on the queue's thread.
  std::set<std::string> m_clusters;
  std::set<std::string> m_submitted;
  std::map<std::pair<std::string, std::string>, std::string> m_ids;  // by a job's number and name
  std::map<std::pair<std::string, std::string>, std::optional<Seconds>>
      m_limits;  // by job and pending reason
  std::optional<Seconds> m_last_accepted_limit;
  CallQueue m_calls;  // last, so that its thread has ended before the other members are destroyed
};

}  // namespace proctor
