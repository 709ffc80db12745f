#include "executor/slurm/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.hpp"
#include "executor/slurm/client.hpp"
#include "executor/slurm/reasons.hpp"

namespace proctor {
namespace {

// COMPLETING does not count as ended, because the job's processes may still run.
const std::map<std::string_view, std::pair<JobState, EndCause>> k_states{
    {"PENDING", {JobState::pending, EndCause::other}},
    {"RUNNING", {JobState::running, EndCause::other}},
    {"SUSPENDED", {JobState::suspended, EndCause::other}},
    {"STOPPED", {JobState::suspended, EndCause::other}},
    {"COMPLETING", {JobState::ending, EndCause::other}},
    {"COMPLETED", {JobState::ended, EndCause::exited}},
    {"FAILED", {JobState::ended, EndCause::exited}},
    {"NODE_FAIL", {JobState::ended, EndCause::node_failure}},
    {"BOOT_FAIL", {JobState::ended, EndCause::node_failure}},
    {"TIMEOUT", {JobState::ended, EndCause::time_limit}},
    {"OUT_OF_MEMORY", {JobState::ended, EndCause::out_of_memory}},
    {"PREEMPTED", {JobState::ended, EndCause::preempted}},
    {"CANCELLED", {JobState::ended, EndCause::other}},
    {"DEADLINE", {JobState::ended, EndCause::other}},
    {"REVOKED", {JobState::ended, EndCause::other}},
    {"SPECIAL_EXIT", {JobState::ended, EndCause::other}}};

// The value of an option's last occurrence, as in "--time=5", "--time 5", "-t5" or "-t 5".
std::optional<std::string> option_value(const std::vector<std::string>& arguments,
                                        const std::vector<std::string>& spellings) {
  std::optional<std::string> value;
  for (size_t i = 0; i < arguments.size(); ++i) {
    for (const std::string& spelling : spellings) {
      const std::string joined = spelling.starts_with("--") ? spelling + "=" : spelling;
      if (arguments[i] == spelling && i + 1 < arguments.size()) {
        value = arguments[i + 1];
      } else if (arguments[i].starts_with(joined)) {
        value = arguments[i].substr(joined.size());
      }
    }
  }
  return value;
}

// Only a running job can be what another job of the user waits for.
void note_jobs_beyond_user_limits(std::vector<QueueRow>& rows) {
  if (std::ranges::any_of(rows, [](const QueueRow& row) {
        return row.status.state != JobState::pending && row.status.state != JobState::ended;
      })) {
    return;
  }
  for (QueueRow& row : rows) {
    if (is_limit_per_user(row.status.pending_reason)) {
      row.status.pending_reason += ", although the user runs no job";
      row.status.pending_cause = PendingCause::configuration;
    }
  }
}

}  // namespace

std::vector<std::string> allocation_arguments(const ClusterSpec& cluster, const JobRequest& request) {
  const StageDefinition& stage = *request.stage;
  const JobOptions own = job_options(cluster, stage);
  std::map<std::string, std::string> options{
      {"time", std::to_string(std::llround(std::ceil(request.limit.count() / 60)))}};
  if (stage.gpus > 0) {
    options["gres"] =
        fmt::format("gpu:{}{}", stage.gpu_type ? stage.gpu_type->gres + ":" : "", stage.gpus / stage.nodes);
  }
  const auto apply = [&](const std::map<std::string, std::string>& layer) {
    for (const auto& [name, value] : layer) {
      options[name] = name == "time" && value.empty() ? options[name] : value;
    }
  };
  apply(own.sbatch);
  if (request.high_priority) {
    apply(cluster.config.high_priority);
  }
  for (const std::string& node : request.excluded_nodes) {
    options["exclude"] += (options["exclude"].empty() ? "" : ",") + node;
  }
  std::vector<std::string> arguments{
      "--job-name=" + request.title, fmt::format("--nodes={}", stage.nodes),
      fmt::format("--ntasks-per-node={}", stage.task_count() > stage.nodes ? stage.gpus / stage.nodes : 1)};
  for (const auto& [name, value] : options) {
    if (!value.empty() && !(name == "exclusive" && value == "false")) {
      arguments.push_back(name == "exclusive" && value == "true" ? "--exclusive"
                                                                 : fmt::format("--{}={}", name, value));
    }
  }
  arguments.insert(arguments.end(), own.options.begin(), own.options.end());
  return arguments;
}

std::optional<Seconds> fixed_limit_in(const JobOptions& options) {
  const auto time = options.sbatch.find("time");
  return parse_slurm_time(option_value(options.options, {"--time", "-t"})
                              .value_or(time != options.sbatch.end() ? time->second : ""));
}

std::set<std::string> clusters_in(const std::vector<std::string>& arguments) {
  const std::string list = option_value(arguments, {"--clusters", "--cluster", "-M"}).value_or("");
  std::set<std::string> names;
  for (const std::string_view name : split(list, ',')) {
    names.emplace(name);
  }
  names.erase("");
  return names;
}

std::vector<std::string> srun_words(const JobOptions& options, int nodes, int tasks) {
  std::vector<std::string> words{"srun",
                                 fmt::format("--nodes={}", nodes),
                                 fmt::format("--ntasks={}", tasks),
                                 fmt::format("--ntasks-per-node={}", tasks / nodes),
                                 "--kill-on-bad-exit=1",
                                 "--export=ALL"};
  // From 22.05 on, srun does not take this from the allocation.
  if (const auto cpus = options.sbatch.find("cpus-per-task");
      cpus != options.sbatch.end() && !cpus->second.empty()) {
    words.push_back("--cpus-per-task=" + cpus->second);
  }
  words.insert(words.end(), options.srun_options.begin(), options.srun_options.end());
  return words;
}

std::string job_id(std::string_view number, std::string_view cluster) {
  return cluster.empty() ? std::string(number) : fmt::format("{}@{}", number, cluster);
}

// With --clusters, the number is followed by ";cluster". Site plugins may print before it.
Result<std::string> parse_submission(const Captured& answer) {
  const auto printed = lines(trim(answer.out));
  const auto fields = split(printed.empty() ? "" : printed.back(), ';');
  const long long number = parse_integer(fields.front()).value_or(0);
  if (!answer.succeeded() || number <= 0) {
    return fail(slurm_error(answer, "sbatch"));
  }
  return job_id(std::to_string(number), fields.size() > 1 ? fields[1] : "");  // as squeue prints the number
}

std::vector<std::vector<std::string>> scancel_commands(const std::vector<std::string>& ids) {
  std::map<std::string_view, std::vector<std::string>> numbers;
  for (const std::string& id : ids) {
    const auto parts = split(id, '@');
    numbers[parts.size() > 1 ? parts[1] : ""].emplace_back(parts.front());
  }
  std::vector<std::vector<std::string>> commands;
  for (auto& [cluster, words] : numbers) {
    if (!cluster.empty()) {
      words.insert(words.begin(), fmt::format("--clusters={}", cluster));
    }
    words.insert(words.begin(), "scancel");
    commands.push_back(std::move(words));
  }
  return commands;
}

std::vector<std::string> set_limit_words(const std::string& id, Seconds limit) {
  const auto parts = split(id, '@');
  std::vector<std::string> words{"scontrol", "update", fmt::format("JobId={}", parts.front()),
                                 fmt::format("TimeLimit={}", std::llround(std::floor(limit.count() / 60)))};
  if (parts.size() > 1) {
    words.insert(words.begin() + 1, fmt::format("--clusters={}", parts[1]));
  }
  return words;
}

std::string job_tag(const std::string& token) {
  return "proctor:" + token + ":";
}

// Jobs are selected by user and not by id, because one id that Slurm has forgotten would fail the whole call.
std::vector<std::string> squeue_words(const std::set<std::string>& clusters) {
  const std::string format =
      "--Format=JobID:|,State:|,NodeList:|,Partition:|,PreemptTime:|,Reason:|,Cluster:|,QOS:|,Account:|,"
      "UserName:|,TimeLimit:|,Comment:|";
  std::vector<std::string> words{"squeue", "--noheader", "--all", "--me", "--states=all", format};
  if (!clusters.empty()) {
    words.push_back("--clusters=" +
                    (clusters.contains("all") ? "all" : join({clusters.begin(), clusters.end()}, ",")));
  }
  return words;
}

std::vector<QueueRow> parse_queue(std::string_view output, const std::string& tag) {
  enum Column {
    k_id,
    k_state,
    k_nodes,
    k_partition,
    k_preempt_time,
    k_reason,
    k_cluster,
    k_qos,
    k_account,
    k_user,
    k_limit,
    k_comment,
    k_columns
  };
  std::vector<QueueRow> rows;
  for (const std::string_view line : lines(output)) {
    const auto fields = split(trim(line), '|');
    if (fields.size() < k_columns) {
      continue;
    }
    QueueRow& row = rows.emplace_back(QueueRow{.cluster = std::string(fields[k_cluster]),
                                               .partition = std::string(fields[k_partition]),
                                               .qos = std::string(fields[k_qos]),
                                               .account = std::string(fields[k_account]),
                                               .user = std::string(fields[k_user]),
                                               .limit = parse_slurm_time(fields[k_limit])});
    JobStatus& status = row.status;
    status.id = fields[k_id];
    status.name = fields[k_comment].starts_with(tag) ? fields[k_comment].substr(tag.size()) : "";
    status.state_text = fields[k_state];
    status.nodes = fields[k_nodes];
    status.preempted = !fields[k_preempt_time].empty() && is_digit(fields[k_preempt_time].front());
    const auto known = k_states.find(fields[k_state]);
    std::tie(status.state, status.end_cause) =
        known != k_states.end() ? known->second : std::pair(JobState::changing, EndCause::other);
    if (status.state == JobState::pending && fields[k_reason] != "None") {
      status.pending_reason = fields[k_reason];
      status.pending_cause = pending_cause_of(fields[k_reason]);
    }
  }
  note_jobs_beyond_user_limits(rows);
  return rows;
}

}  // namespace proctor
