#include "executor/slurm/slurm_type.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"
#include "executor/cluster/cluster_executor.hpp"
#include "executor/cluster/journal_spool.hpp"
#include "executor/slurm/commands.hpp"
#include "executor/slurm/slurm_batch_system.hpp"
#include "process/foreground.hpp"

namespace proctor {
namespace {

constexpr std::string_view k_job_script = "#!/bin/sh\nexec \"$@\"\n";

// The words that start the command on a node, through the stage's wrapper. Its variables go through `env`, so
// that they cannot change how Slurm's own programs behave.
Result<std::vector<std::string>> on_node(Command command, const StageDefinition& stage) {
  command.words.insert(command.words.begin(), stage.slurm.wrapper.begin(), stage.slurm.wrapper.end());
  command.env["PROCTOR_GPUS"] = std::to_string(stage.gpus);
  if (!command.sandbox.empty()) {
    return in_sandbox(command).map([](const Command& confined) { return confined.words; });
  }
  std::vector<std::string> words{"env"};
  for (const auto& [name, value] : command.env) {
    words.push_back(name + "=" + value);
  }
  words.insert(words.end(), command.words.begin(), command.words.end());
  return words;
}

class SlurmDriver final : public ClusterDriver {
 public:
  const ExecutorInfo& info() const override { return m_info; }

  void check(const ClusterSpec& cluster, bool high_priority, Diagnostics& diagnostics) const override {
    if (high_priority && cluster.config.high_priority.empty()) {
      diagnostics.warning(
          {},
          fmt::format("--high-priority has no effect, because {} has no slurm.high_priority", k_config_file));
    }
  }

  std::optional<std::string> shortfall(const ClusterSpec& /*cluster*/,
                                       const StageDefinition& stage) const override {
    return job_shortfall(stage);
  }

  std::optional<std::vector<std::string>> reuse_terms(const ClusterSpec& /*cluster*/,
                                                      const StageDefinition& stage) const override {
    // A stage on any GPU may get another model each time.
    if (stage.gpu == k_any_gpu) {
      return std::nullopt;
    }
    std::vector<std::string> terms{m_info.name, join(stage.slurm.wrapper, "\n"),
                                   join(stage.slurm.srun_options, "\n"), join(stage.slurm.options, "\n"),
                                   stage.gpu_type ? stage.gpu_type->gres : ""};
    // These choose the nodes and their resources. The others only decide when the job starts, and who pays.
    for (const auto& [key, value] : stage.slurm.sbatch) {
      if (key == "partition" || key == "constraint" || key == "gres" || key == "mem" ||
          key.starts_with("cpus")) {
        terms.insert(terms.end(), {key, value});
      }
    }
    return terms;
  }

  Result<std::unique_ptr<Executor>> create(const ClusterSpec& cluster,
                                           const RunContext& context) const override {
    const OperatorSettings& settings = context.plan.catalog->config.operator_settings;
    const RunHeader& header = context.header;
    const std::string folder = journal_folder(context);
    const std::string script = folder + "/job.sh";
    auto spool = open_journal_spool(folder, cluster.config.proctor);
    if (const auto written =
            spool.and_then([&](const auto&) { return write_file_atomically(script, k_job_script); });
        !written) {
      return fail(written.error());
    }
    return std::make_unique<ClusterExecutor>(
        ClusterRun{context.plan, context.root, context.jobs, context.echo, header.high_priority, cluster},
        std::make_unique<SlurmBatchSystem>(settings, header.token, script), std::move(*spool),
        system_clock());
  }

  Result<ExitStatus> run_shell(const ClusterSpec& cluster, const ShellRequest& request) const override {
    const StageDefinition& stage = *request.stage.definition;
    const JobRequest job{.title = request.stage.name,
                         .stage = &stage,
                         .limit = stage.timeout,
                         .high_priority = request.high_priority};
    Command command = slurm_command(allocation_arguments(job, cluster.config.high_priority),
                                    request.shell.sandbox.empty() ? request.shell.dir : "/");
    command.words.insert(command.words.begin(), "salloc");
    command.words.insert(command.words.end(), {"srun", "--nodes=1", "--ntasks=1", "--overlap",
                                               ::isatty(STDIN_FILENO) == 1 ? "--pty" : "--unbuffered"});
    return on_node(request.shell, stage).and_then([&](const std::vector<std::string>& words) {
      command.words.insert(command.words.end(), words.begin(), words.end());
      return run_in_foreground(command);
    });
  }

  // The probe gets a small job of its own, on a node that the stage's tests could get.
  Result<Command> probe_command(const ClusterSpec& /*cluster*/, const StageProbe& request) const override {
    const Command& probe = request.probe;
    const Seconds timeout = request.timeout;
    StageDefinition one_node = request.stage;
    one_node.gpus /= std::exchange(one_node.nodes, 1);
    const JobRequest job{.title = "proctor-probe", .stage = &one_node, .limit = 2 * timeout};
    Command command = slurm_command({"salloc", "--quiet"}, probe.sandbox.empty() ? probe.dir : "/");
    const auto append = [&](const std::vector<std::string>& words) {
      command.words.insert(command.words.end(), words.begin(), words.end());
    };
    append(allocation_arguments(job, {}));
    append(srun_words(one_node, 1));
    append({"timeout", "--verbose", "--kill-after=5", fmt::format("{}", timeout.count())});
    return on_node(probe, one_node).map([&](const std::vector<std::string>& words) {
      append(words);
      return command;
    });
  }

  Result<> cancel_abandoned(const ClusterSpec& /*cluster*/, const RunHeader& run) const override {
    SlurmBatchSystem batch({}, run.token, "");
    return batch.list().get().and_then([&](const std::vector<JobStatus>& jobs) {
      std::vector<std::string> ids;
      for (const JobStatus& job : jobs) {
        if (!job.name.empty() && job.state != JobState::ended) {
          ids.push_back(job.id);
        }
      }
      return ids.empty() ? Result<>{} : batch.cancel(ids).get();
    });
  }

  Result<> try_cluster(const ClusterSpec& /*cluster*/) const override {
    return SlurmBatchSystem({}, "", "").list().get().map([](const std::vector<JobStatus>&) {});
  }

 private:
  ExecutorInfo m_info{"slurm", "Slurm", true};
};

}  // namespace

const ClusterDriver& slurm_driver() {
  static const SlurmDriver driver;
  return driver;
}

}  // namespace proctor
