#include "executor/slurm/slurm_type.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"
#include "executor/cluster/cluster_executor.hpp"
#include "executor/cluster/journal_spool.hpp"
#include "executor/slurm/allocation.hpp"
#include "executor/slurm/reasons.hpp"
#include "executor/slurm/slurm_batch_system.hpp"

namespace proctor {
namespace {

constexpr std::string_view k_job_script = "#!/bin/sh\nexec \"$@\"\n";
// This file in the run's folder lists its `named_clusters`, for a process that does not have the plan.
constexpr const char* k_clusters_file = "/clusters";

Result<std::unique_ptr<JobSpool>> share_folder(SlurmRun& run, const RunContext& context) {
  const std::string folder = journal_folder(context);
  const auto& sandbox = context.plan.catalog->config.operator_settings.sandbox;
  // A confined test must not see the journals. What it exchanges with its agent lies in another folder.
  const bool is_confined = sandbox && !sandbox->command.empty();
  run.mounts = {context.root, is_confined ? sandbox->exchange : folder};
  run.sandbox = is_confined ? sandbox->command : std::vector<std::string>{};
  if (sandbox && !is_confined) {
    run.mounts.workspace = sandbox->exchange;  // it holds the checkout, and the tests' home folder
  }
  run.script = folder + "/job.sh";
  return open_journal_spool(folder, run.cluster.config.proctor)
      .and_then([&](std::unique_ptr<JobSpool> spool) {
        return write_file_atomically(run.script, k_job_script).map([&] { return std::move(spool); });
      });
}

Result<std::unique_ptr<JobSpool>> link_to_login_host(SlurmRun& run, const RunContext& context) {
  return Remote::open(remote_run(context, journal_folder(context)))
      .map([&](const std::shared_ptr<Remote>& remote) {
        remote->use_login_host(ssh_shell(run.cluster.config.ssh), run.cluster.config.remote_dir);
        run.mounts = {remote->placeholders().workspace, remote->placeholders().folder};
        run.remote = remote;
        return remote->spool();
      });
}

SlurmRun run_without_files(const ClusterSpec& cluster, const std::string& token) {
  return {.cluster = cluster, .token = token, .named_clusters = named_clusters(cluster, cluster.config.job)};
}

// A login host that cannot be reached keeps the folder, which costs only disk space.
void remove_from_login_host(const ClusterSpec& cluster, const RunHeader& run) {
  if (const auto remote = Remote::open({run.resume_folder, run.store, run.resume_folder})) {
    (*remote)->use_login_host(ssh_shell(cluster.config.ssh), cluster.config.remote_dir);
    (*remote)->release();
  }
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
    if (!cluster.config.ssh.empty() && !cluster.config.proctor.empty()) {
      diagnostics.warning(cluster.where,
                          "slurm.proctor has no effect through ssh; name other builds in 'agents'");
    }
  }

  std::optional<std::string> shortfall(const ClusterSpec& cluster,
                                       const StageDefinition& stage) const override {
    if (const std::string& image = image_of(cluster, stage);
        !image.empty() && cluster.config.container.empty()) {
      return fmt::format(
          "it needs the image {}; set slurm.container to the words that run a command in an image, such as "
          "[apptainer, exec, --nv, \"docker://{{image}}\"]",
          image);
    }
    return job_shortfall(stage);
  }

  std::optional<std::vector<std::string>> reuse_terms(const ClusterSpec& cluster,
                                                      const StageDefinition& stage) const override {
    // A stage on any GPU may get another model each time. An image without a tag may be a file, and is
    // trusted.
    if (stage.gpu == k_any_gpu || image_of(cluster, stage).ends_with(":latest")) {
      return std::nullopt;
    }
    const JobOptions options = job_options(cluster, stage);
    std::vector<std::string> terms{m_info.name,
                                   join(wrapping_words(cluster, stage, {"{workspace}", "{journals}"}), "\n"),
                                   join(options.srun_options, "\n"), join(options.options, "\n"),
                                   stage.gpu_type ? stage.gpu_type->gres : ""};
    // These choose the nodes and their resources. The others only decide when the job starts, and who pays.
    for (const auto& [key, value] : options.sbatch) {
      if (key == "partition" || key == "constraint" || key == "gres" || key == "mem" ||
          key.starts_with("cpus")) {
        terms.insert(terms.end(), {key, value});
      }
    }
    if (const std::string& image = image_of(cluster, stage); !image.empty()) {
      terms.insert(terms.end(), {"image", image});
    }
    if (!cluster.config.ssh.empty()) {
      terms.insert(terms.end(), {"ssh", cluster.config.ssh.back()});
      return terms;
    }
    for (const char* name : {"SLURM_CLUSTERS", "SBATCH_CLUSTERS", "SLURM_MPI_TYPE", "SLURM_HINT"}) {
      if (const auto value = environment_value(name)) {
        terms.insert(terms.end(), {name, *value});
      }
    }
    return terms;
  }

  Result<std::unique_ptr<Executor>> create(const ClusterSpec& cluster,
                                           const RunContext& context) const override {
    SlurmRun run = run_without_files(cluster, context.header.token);
    for (const PlannedStage& stage : context.plan.stages) {
      run.named_clusters.merge(named_clusters(cluster, job_options(cluster, *stage.definition)));
    }
    auto spool = cluster.config.ssh.empty() ? share_folder(run, context) : link_to_login_host(run, context);
    const auto noted = spool.and_then([&](const auto& /*opened*/) {
      return run.named_clusters == std::set<std::string>{""}
                 ? Result<>{}
                 : write_file_atomically(journal_folder(context) + k_clusters_file,
                                         join({run.named_clusters.begin(), run.named_clusters.end()}, ","));
    });
    if (!noted) {
      return fail(noted.error());
    }
    return std::make_unique<ClusterExecutor>(ClusterRun{context.plan, context.root, context.jobs,
                                                        context.echo, context.header.high_priority, cluster},
                                             std::make_unique<SlurmBatchSystem>(std::move(run)),
                                             std::move(*spool), system_clock());
  }

  Result<ExitStatus> run_shell(const ClusterSpec& cluster, const ShellRequest& request) const override {
    if (const auto why = shortfall(cluster, *request.stage.definition)) {
      return fail(ErrorKind::invalid_input, request.stage.name + ": " + *why);
    }
    return shell_in_allocation(cluster, request);
  }

  Result<Command> probe_command(const ClusterSpec& cluster, const StageProbe& request) const override {
    return probe_in_allocation(cluster, request);
  }

  Result<> cancel_abandoned(const ClusterSpec& cluster, const RunHeader& run) const override {
    SlurmRun abandoned = run_without_files(cluster, run.token);
    if (const auto names = read_file(run.resume_folder + k_clusters_file);
        names && !run.resume_folder.empty()) {
      for (const std::string_view name : split(*names, ',')) {
        abandoned.named_clusters.emplace(name);
      }
    }
    SlurmBatchSystem batch(std::move(abandoned));
    auto cancelled = batch.list().get().and_then([&](const std::vector<JobStatus>& jobs) {
      std::vector<std::string> ids;
      for (const JobStatus& job : jobs) {
        if (!job.name.empty() && job.state != JobState::ended) {
          ids.push_back(job.id);
        }
      }
      return batch.cancel(ids).get();
    });
    if (cancelled && !cluster.config.ssh.empty() && !run.resume_folder.empty()) {
      remove_from_login_host(cluster, run);
    }
    return cancelled;
  }

  // The job that is tried has no GPU, so a limit on the least size says nothing about the stages' own jobs.
  Result<> try_cluster(const ClusterSpec& cluster) const override {
    StageDefinition stage;
    stage.gpus = 0;
    stage.slurm = cluster.config.job;
    if (const auto listed = SlurmBatchSystem(run_without_files(cluster, "")).list().get(); !listed) {
      return fail(listed.error());
    }
    auto tried =
        try_request(cluster, {.title = "proctor-check", .stage = &stage, .limit = std::chrono::minutes(1)});
    const Objection objection = tried ? Objection::other : objection_in(tried.error().message);
    return objection == Objection::other || objection == Objection::time_limit ? tried : Result<>{};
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
