#include "executor/slurm/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "base/encoding.hpp"
#include "base/text.hpp"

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

// `code` is one of the reason codes that squeue's manual lists.
PendingCause pending_cause_of(std::string_view code) {
  // A job that is pending for one of these reasons needs an administrator or a different request.
  constexpr std::array k_lasting{"PartitionNodeLimit", "PartitionConfig", "BadConstraints",
                                 "InvalidAccount",     "InvalidQOS",      "AccountNotAllowed",
                                 "QOSNotAllowed"};
  if (code == "PartitionTimeLimit" || code.ends_with("MaxWallDurationPerJobLimit")) {
    return PendingCause::time_limit;
  }
  return std::ranges::find(k_lasting, code) != k_lasting.end() ? PendingCause::configuration
                                                               : PendingCause::none;
}

}  // namespace

Error slurm_error(const Captured& answer, std::string_view program) {
  if (!answer.status) {
    return {ErrorKind::unavailable, fmt::format("{} did not answer", program)};
  }
  const std::string said = abridged(printable_line(trim(answer.err + answer.out)), 400);
  return {ErrorKind::unavailable,
          said.empty() ? fmt::format("{} ended with {} and said nothing", program, to_string(*answer.status))
                       : said};
}

std::vector<std::string> allocation_arguments(const JobRequest& request,
                                              const std::map<std::string, std::string>& high_priority) {
  const StageDefinition& stage = *request.stage;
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
  apply(stage.slurm.sbatch);
  if (request.high_priority) {
    apply(high_priority);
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
  arguments.insert(arguments.end(), stage.slurm.options.begin(), stage.slurm.options.end());
  return arguments;
}

std::vector<std::string> srun_words(const StageDefinition& stage, int tasks) {
  std::vector<std::string> words{"srun",
                                 fmt::format("--nodes={}", stage.nodes),
                                 fmt::format("--ntasks={}", tasks),
                                 fmt::format("--ntasks-per-node={}", tasks / stage.nodes),
                                 "--kill-on-bad-exit=1",
                                 "--export=ALL"};
  // From 22.05 on, srun does not take this from the allocation.
  if (const auto cpus = stage.slurm.sbatch.find("cpus-per-task");
      cpus != stage.slurm.sbatch.end() && !cpus->second.empty()) {
    words.push_back("--cpus-per-task=" + cpus->second);
  }
  words.insert(words.end(), stage.slurm.srun_options.begin(), stage.slurm.srun_options.end());
  return words;
}

Command slurm_command(std::vector<std::string> words, std::string dir) {
  Command command{std::move(words), std::move(dir)};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view name = split(*variable, '=').front();
    const bool finds_cluster =
        name.starts_with("SLURM_CONF") || name == "SLURM_JWT" || name == "SLURM_CLUSTERS";
    if ((name.starts_with("SLURM_") && !finds_cluster) || name.starts_with("SQUEUE_") ||
        name.starts_with("SCANCEL_") || name == "SBATCH_WAIT" || name == "CUDA_VISIBLE_DEVICES") {
      command.without.emplace_back(name);
    }
  }
  return command;
}

// With several clusters, the id is followed by ";cluster". Site plugins may print before it.
Result<std::string> parse_submission(const Captured& answer) {
  const auto printed = lines(trim(answer.out));
  const long long id = printed.empty() ? 0 : parse_integer(split(printed.back(), ';').front()).value_or(0);
  if (!answer.succeeded() || id <= 0) {
    return fail(slurm_error(answer, "sbatch"));
  }
  return std::to_string(id);  // as squeue prints it
}

// Jobs are selected by user and not by id, because one id that Slurm has forgotten would fail the whole call.
std::vector<std::string> squeue_words() {
  return {"squeue",       "--noheader",
          "--all",        "--me",
          "--states=all", "--Format=JobID:|,State:|,NodeList:|,Partition:|,PreemptTime:|,Reason:|,Comment:|"};
}

std::vector<QueueRow> parse_queue(std::string_view output, const std::string& tag) {
  enum Column { k_id, k_state, k_nodes, k_partition, k_preempt_time, k_reason, k_comment, k_columns };
  std::vector<QueueRow> rows;
  for (const std::string_view line : lines(output)) {
    const auto fields = split(trim(line), '|');
    if (fields.size() < k_columns) {
      continue;
    }
    QueueRow& row = rows.emplace_back();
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
      // A limit that is too long reads PartitionConfig at first, and PartitionTimeLimit only later.
      if (fields[k_reason].starts_with("Partition")) {
        row.limiting_partition = fields[k_partition];
      }
    }
  }
  return rows;
}

}  // namespace proctor
