#pragma once

#include <map>
#include <optional>
#include <string>

#include "executor/cluster/batch_system.hpp"
#include "executor/cluster/call_queue.hpp"

namespace proctor {

// Drives sbatch, squeue, sinfo and scancel. Each job's comment holds the run's token and the job's name, so
// that the job can be found again if its id is lost.
class SlurmBatchSystem final : public BatchSystem {
 public:
  // `script` is the batch script of every job. It must run its arguments.
  SlurmBatchSystem(OperatorSettings settings, const std::string& run_token, std::string script);

  std::future<Result<std::string>> submit(JobRequest request) override;
  std::future<Result<std::vector<JobStatus>>> list() override;
  std::future<Result<>> cancel(std::vector<std::string> ids) override;

  const BatchNames& names() const override { return m_names; }
  JobSettings settings_for(const StageDefinition& stage) const override;
  std::vector<std::string> launcher(const StageDefinition& stage, int tasks) const override;

 private:
  std::vector<JobStatus> statuses_in(std::string_view squeue_output);

  BatchNames m_names{"Slurm", "srun", "scancel", "slurm"};
  OperatorSettings m_settings;
  std::string m_tag;
  std::string m_script;
  // These two are used only on the queue's thread.
  std::set<std::string> m_submitted;
  std::map<std::pair<std::string, std::string>, std::optional<Seconds>>
      m_limits;       // by job and pending reason
  CallQueue m_calls;  // last, so that its thread has ended before the other members are destroyed
};

}  // namespace proctor
