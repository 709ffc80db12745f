#include "executor/slurm/slurm_batch_system.hpp"

#include <algorithm>
#include <iterator>

#include "base/files.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "executor/cluster/journal_spool.hpp"
#include "executor/slurm/longest_limit.hpp"
#include "executor/slurm/reasons.hpp"

namespace proctor {
namespace {

// The words that end a job on a node of another architecture. A shell does this, because Proctor's own binary
// may be unable to start there.
std::vector<std::string> architecture_guard(const std::string& arch) {
  constexpr const char* k_script =
      R"(test $(uname -m) = "$0" && exec "$@"; echo "the stage needs the architecture $0; this node is" $(uname -m); exit 1)";
  return arch.empty() ? std::vector<std::string>{}
                      : std::vector<std::string>{"/bin/sh", "-c", k_script, arch};
}

bool is_in_queue(const QueueRow& row) {
  return row.status.state != JobState::ended;
}

}  // namespace

std::set<std::string> named_clusters(const ClusterSpec& cluster, const JobOptions& options) {
  std::set<std::string> names = clusters_in(options.options);
  for (const char* variable : {"SLURM_CLUSTERS", "SBATCH_CLUSTERS"}) {
    if (const auto value = environment_value(variable); value && cluster.config.ssh.empty()) {
      names.merge(clusters_in({"--clusters", *value}));
    }
  }
  return names.empty() ? std::set<std::string>{""} : names;
}

Result<> try_request(const ClusterSpec& cluster, const JobRequest& request) {
  std::vector<std::string> arguments = allocation_arguments(cluster, request);
  arguments.insert(arguments.begin(), "--test-only");
  return SlurmClient(cluster.config.ssh)
      .sbatch(arguments, {"true"}, ".")
      .and_then([](const Captured& answer) {
        return answer.succeeded() ? Result<>{} : fail(slurm_error(answer, "sbatch"));
      });
}

SlurmBatchSystem::SlurmBatchSystem(SlurmRun run)
    : m_run(std::move(run)),
      m_client(m_run.cluster.config.ssh),
      m_tag(job_tag(m_run.token)),
      m_clusters(m_run.named_clusters) {}

std::future<Submission> SlurmBatchSystem::submit(JobRequest request) {
  return m_calls.add([this, request = std::move(request)]() -> Submission {
    if (!m_run.remote) {
      return run_sbatch(request);
    }
    const auto paths = m_run.remote->prepare(request.name);
    return paths ? run_sbatch(m_run.remote->on_host(request, *paths)) : fail(paths.error());
  });
}

Submission SlurmBatchSystem::run_sbatch(const JobRequest& request) {
  std::vector<std::string> arguments{"--parsable", "--no-requeue", "--export=ALL",
                                     std::string("--output=") + k_job_output_file};
  std::ranges::move(allocation_arguments(m_run.cluster, request), std::back_inserter(arguments));
  arguments.push_back("--comment=" + m_tag + request.name);
  std::vector<std::string> job = without_credentials();
  std::ranges::move(architecture_guard(request.stage->arch), std::back_inserter(job));
  std::ranges::copy(request.command, std::back_inserter(job));
  const auto answer = m_client.sbatch(std::move(arguments), job, request.folder, m_run.script);
  if (!answer) {
    return fail(answer.error());
  }
  if (const auto id = parse_submission(*answer)) {
    return note_job(*id, request.name);
  }
  // The connection may have dropped after Slurm took the job.
  if (m_client.was_cut_off(*answer)) {
    for (const QueueRow& row : read_queue().value_or(std::vector<QueueRow>{})) {
      if (row.status.name == request.name) {
        return note_job(row.status.id, request.name);
      }
    }
  }
  return tl::unexpected(explain_refusal(request, *answer));
}

std::string SlurmBatchSystem::note_job(const std::string& id, const std::string& name) {
  const auto parts = split(id, '@');
  m_clusters.emplace(parts.size() > 1 ? parts[1] : "");
  m_submitted.insert(id);
  return m_ids[{std::string(parts.front()), name}] = id;
}

SubmitError SlurmBatchSystem::explain_refusal(const JobRequest& request, const Captured& answer) {
  SubmitError error = slurm_error(answer, "sbatch");
  switch (objection_in(answer.err)) {
    case Objection::all_jobs:
      error.is_full = true;
      break;
    case Objection::users_jobs:
      // If the user has no job, the limit is 0, and waiting would not help.
      error.is_full = read_queue()
                          .map([](const auto& rows) { return std::ranges::any_of(rows, is_in_queue); })
                          .value_or(true);
      break;
    case Objection::time_limit:
      if (fixed_limit_in(job_options(m_run.cluster, *request.stage))) {
        error.message += "; set a shorter slurm.time";
        error.is_final = true;
        break;
      }
      error.longest_limit = m_last_accepted_limit =
          longest_accepted_limit(request.limit, m_last_accepted_limit, [&](Seconds limit) {
            JobRequest shorter = request;
            shorter.limit = limit;
            const auto tried = try_request(m_run.cluster, shorter);
            return tried || objection_in(tried.error().message) == Objection::users_jobs;
          });
      break;
    case Objection::too_small:
    case Objection::other:
      break;
  }
  return error;
}

// The default cluster may be among the named ones, and then both listings have its jobs. A job of this run
// keeps the id under which it was first seen.
Result<std::vector<QueueRow>> SlurmBatchSystem::read_queue() {
  std::vector<QueueRow> rows;
  std::set<std::string> listed;
  std::set<std::string> named = m_clusters;
  const bool uses_default = named.erase("") > 0;
  for (const bool is_named : {true, false}) {
    if (is_named ? named.empty() : !uses_default) {
      continue;
    }
    const auto output = m_client.ask(is_named ? squeue_words(named) : squeue_words());
    if (!output) {
      return fail(output.error());
    }
    for (QueueRow& row : parse_queue(*output, m_tag)) {
      JobStatus& status = row.status;
      const std::string id = job_id(status.id, is_named ? row.cluster : "");
      status.id = status.name.empty() ? id : m_ids.try_emplace({status.id, status.name}, id).first->second;
      if (listed.insert(status.id).second) {
        rows.push_back(std::move(row));
      }
    }
  }
  return rows;
}

std::optional<Seconds> SlurmBatchSystem::longest_limit_of(const QueueRow& row) {
  const auto [limit, is_new] = m_limits.try_emplace({row.status.id, row.status.pending_reason});
  if (is_new) {
    limit->second = longest_limit_of_pending(row, [&](std::vector<std::string> words) {
      if (words.front() == "sinfo" && contains(row.status.id, "@")) {
        words.push_back("--clusters=" + row.cluster);
      }
      return m_client.ask(words).value_or("");
    });
  }
  return limit->second;
}

std::future<Result<std::vector<JobStatus>>> SlurmBatchSystem::list() {
  return m_calls.add([this]() -> Result<std::vector<JobStatus>> {
    auto rows = read_queue();
    if (const auto complete =
            rows.and_then([&](const auto&) { return m_run.remote ? m_run.remote->catch_up() : Result<>{}; });
        !complete) {
      return fail(complete.error());
    }
    std::vector<JobStatus> statuses;
    for (QueueRow& row : *rows) {
      JobStatus& status = row.status;
      if (!status.pending_reason.empty() && (!status.name.empty() || m_submitted.contains(status.id))) {
        status.longest_limit = longest_limit_of(row);
      }
      statuses.push_back(std::move(status));
    }
    return statuses;
  });
}

std::future<Result<>> SlurmBatchSystem::cancel(std::vector<std::string> ids) {
  return m_calls.add([this, ids = std::move(ids)] {
    Result<> result;
    for (std::vector<std::string>& words : scancel_commands(ids)) {
      words.insert(words.begin() + 1, "--quiet");
      if (const auto answer = m_client.ask(words); !answer) {
        result = fail(answer.error());
      }
    }
    return result;
  });
}

std::string SlurmBatchSystem::cancel_line(const std::vector<std::string>& ids) const {
  const std::vector<std::string>& ssh = m_run.cluster.config.ssh;
  std::vector<std::string> commands;
  for (const std::vector<std::string>& words : scancel_commands(ids)) {
    commands.push_back((ssh.empty() ? "" : "ssh " + quote_words(ssh) + " ") + quote_words(words));
  }
  return join(commands, "; ");
}

// The server's sandbox must stay outside an image that a pull request may choose.
std::vector<std::string> SlurmBatchSystem::container_of_launcher(const StageDefinition& stage) const {
  std::vector<std::string> words = container_words(m_run.cluster, stage, m_run.mounts);
  return starts_with_srun(words) && m_run.sandbox.empty() ? words : std::vector<std::string>{};
}

JobSettings SlurmBatchSystem::settings_for(const StageDefinition& stage) const {
  const JobOptions options = job_options(m_run.cluster, stage);
  const std::vector<std::string> wrapper = wrapping_words(m_run.cluster, stage, m_run.mounts);
  return {.fixed_limit = fixed_limit_in(options),
          .preflight = options.preflight,
          .wrapper = wrapper,
          .rank_wrapper = container_of_launcher(stage).empty() ? wrapper : options.wrapper,
          .uses_launcher = stage.nodes > 1 || starts_with_srun(m_run.sandbox) || starts_with_srun(wrapper)};
}

std::vector<std::string> SlurmBatchSystem::launcher(const StageDefinition& stage, int tasks) const {
  std::vector<std::string> words = srun_words(job_options(m_run.cluster, stage), stage.nodes, tasks);
  if (const auto container = container_of_launcher(stage); !container.empty()) {
    words.front() = container.front();
    words.insert(words.end(), container.begin() + 1, container.end());
  }
  return words;
}

}  // namespace proctor
