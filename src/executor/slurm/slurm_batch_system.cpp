#include "executor/slurm/slurm_batch_system.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "executor/cluster/journal_spool.hpp"
#include "executor/slurm/commands.hpp"

namespace proctor {
namespace {

constexpr Seconds k_slurm_timeout{60};

Result<std::string> ask_slurm(std::vector<std::string> words) {
  const std::string program = words.front();
  return capture(slurm_command(std::move(words)), k_slurm_timeout).and_then([&](const Captured& answer) {
    return answer.succeeded() ? Result<std::string>(answer.out) : fail(slurm_error(answer, program));
  });
}

// If `partition` names several partitions, this is the longest of their limits.
std::optional<Seconds> longest_limit_in(const std::string& partition) {
  std::optional<Seconds> longest;
  const std::string output =
      ask_slurm({"sinfo", "--noheader", "--partition=" + partition, "--format=%l"}).value_or("");
  for (const std::string_view line : lines(output)) {
    longest = std::max(longest, parse_slurm_time(trim(line)));
  }
  return longest;
}

// The words that end a job on a node of another architecture. A shell does this, because Proctor's own binary
// may be unable to start there.
std::vector<std::string> architecture_guard(const std::string& arch) {
  constexpr const char* k_script =
      R"(test $(uname -m) = "$0" && exec "$@"; echo "the stage needs the architecture $0; this node is" $(uname -m); exit 1)";
  return arch.empty() ? std::vector<std::string>{}
                      : std::vector<std::string>{"/bin/sh", "-c", k_script, arch};
}

}  // namespace

SlurmBatchSystem::SlurmBatchSystem(OperatorSettings settings, const std::string& run_token,
                                   std::string script)
    : m_settings(std::move(settings)), m_tag("proctor:" + run_token + ":"), m_script(std::move(script)) {}

std::future<Result<std::string>> SlurmBatchSystem::submit(JobRequest request) {
  std::vector<std::string> words{"sbatch", "--parsable", "--no-requeue", "--export=ALL",
                                 std::string("--output=") + k_job_output_file};
  std::ranges::move(allocation_arguments(request, m_settings.cluster.high_priority),
                    std::back_inserter(words));
  words.insert(words.end(), {"--comment=" + m_tag + request.name, m_script});
  std::ranges::move(architecture_guard(request.stage->arch), std::back_inserter(words));
  std::ranges::move(request.command, std::back_inserter(words));
  return m_calls.add([this, command = slurm_command(std::move(words), request.folder)] {
    auto id = capture(command, k_slurm_timeout).and_then(parse_submission);
    if (id) {
      m_submitted.insert(*id);
    }
    return id;
  });
}

std::vector<JobStatus> SlurmBatchSystem::statuses_in(std::string_view squeue_output) {
  std::vector<JobStatus> statuses;
  for (QueueRow& row : parse_queue(squeue_output, m_tag)) {
    JobStatus& status = statuses.emplace_back(std::move(row.status));
    if (row.limiting_partition && (!status.name.empty() || m_submitted.contains(status.id))) {
      const auto [limit, is_new] = m_limits.try_emplace({status.id, status.pending_reason});
      if (is_new) {
        limit->second = longest_limit_in(*row.limiting_partition);
      }
      status.longest_limit = limit->second;
    }
  }
  return statuses;
}

std::future<Result<std::vector<JobStatus>>> SlurmBatchSystem::list() {
  return m_calls.add([this] {
    return ask_slurm(squeue_words()).map([&](const std::string& output) { return statuses_in(output); });
  });
}

std::future<Result<>> SlurmBatchSystem::cancel(std::vector<std::string> ids) {
  ids.insert(ids.begin(), {"scancel", "--quiet"});
  return m_calls.add([words = std::move(ids)]() -> Result<> {
    const auto answer = ask_slurm(words);
    return answer ? Result<>{} : fail(answer.error());
  });
}

JobSettings SlurmBatchSystem::settings_for(const StageDefinition& stage) const {
  const JobOptions& options = stage.slurm;
  const auto& sandbox = m_settings.sandbox;
  const auto& outermost = sandbox && !sandbox->command.empty() ? sandbox->command : options.wrapper;
  const auto time = options.sbatch.find("time");
  return {.fixed_limit = time != options.sbatch.end() ? parse_slurm_time(time->second) : std::nullopt,
          .preflight = options.preflight,
          .wrapper = options.wrapper,
          .uses_launcher = stage.nodes > 1 || (!outermost.empty() && outermost.front().ends_with("srun"))};
}

std::vector<std::string> SlurmBatchSystem::launcher(const StageDefinition& stage, int tasks) const {
  return srun_words(stage, tasks);
}

}  // namespace proctor
