#include "executor/slurm/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr Seconds k_slurm_patience{60};

std::string complaint(const Captured& answer, std::string_view program) {
  if (!answer.status) {
    return fmt::format("{} did not answer", program);
  }
  const std::string said = abridged(printable_line(trim(answer.err + answer.out)), 400);
  return said.empty() ? fmt::format("{} ended with {} and said nothing", program, to_string(*answer.status))
                      : said;
}

Result<std::string> ask_slurm(std::vector<std::string> words) {
  const std::string program = words.front();
  return capture(slurm_command(std::move(words)), k_slurm_patience).and_then([&](const Captured& answer) {
    return answer.succeeded() ? Result<std::string>(answer.out) : fail(complaint(answer, program));
  });
}

}  // namespace

std::vector<std::string> allocation_arguments(const JobRequest& request) {
  const StageDefinition& stage = request.stage;
  std::map<std::string, std::string> options{
      {"time", std::to_string(std::llround(std::ceil(request.limit.count() / 60)))}};
  if (stage.gpus > 0) {
    options["gres"] =
        fmt::format("gpu:{}{}", stage.gpu_type ? stage.gpu_type->gres + ":" : "", stage.gpus / stage.nodes);
  }
  for (const auto* layer : {&stage.slurm.sbatch, &request.overrides}) {
    for (const auto& [name, value] : *layer) {
      options[name] = name == "time" && value.empty() ? options[name] : value;
    }
  }
  for (const std::string& node : request.excluded) {
    options["exclude"] += (options["exclude"].empty() ? "" : ",") + node;
  }
  std::vector<std::string> arguments{
      "--job-name=" + request.name, fmt::format("--nodes={}", stage.nodes),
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
    return fail(complaint(answer, "sbatch"));
  }
  return std::to_string(id);  // as squeue prints it
}

Result<std::string> submit_job(std::vector<std::string> arguments, const std::string& dir) {
  arguments.insert(arguments.begin(),
                   {"sbatch", "--parsable", "--no-requeue", "--export=ALL", "--output=slurm.out"});
  return capture(slurm_command(std::move(arguments), dir), k_slurm_patience).and_then(parse_submission);
}

// COMPLETING is not among them: its processes may still run.
bool QueuedJob::has_ended() const {
  constexpr std::array k_ended{"COMPLETED",     "FAILED",    "CANCELLED",   "TIMEOUT",
                               "NODE_FAIL",     "PREEMPTED", "BOOT_FAIL",   "DEADLINE",
                               "OUT_OF_MEMORY", "REVOKED",   "SPECIAL_EXIT"};
  return std::ranges::find(k_ended, state) != k_ended.end();
}

Queue parse_queue(std::string_view output, const std::string& tag) {
  Queue queue;
  for (const std::string_view line : lines(output)) {
    const auto fields = split(trim(line), '|');
    if (fields.size() >= 7) {
      queue.push_back({std::string(fields[0]), std::string(fields[1]), std::string(fields[2]),
                       std::string(fields[5]), std::string(fields[3]),
                       std::string(fields[6].starts_with(tag) ? fields[6].substr(tag.size()) : ""),
                       !fields[4].empty() && is_digit(fields[4].front())});
    }
  }
  return queue;
}

// By user and not by id: one id that Slurm has forgotten would fail the whole call.
Result<Queue> query_queue(const std::string& tag) {
  return ask_slurm({"squeue", "--noheader", "--all", "--me", "--states=all",
                    "--Format=JobID:|,State:|,NodeList:|,Partition:|,PreemptTime:|,Reason:|,Comment:|"})
      .map([&](const std::string& output) { return parse_queue(output, tag); });
}

std::optional<Seconds> longest_time_in(const std::string& partition) {
  std::optional<Seconds> longest;
  const std::string output =
      ask_slurm({"sinfo", "--noheader", "--partition=" + partition, "--format=%l"}).value_or("");
  for (const std::string_view line : lines(output)) {
    longest = std::max(longest, parse_slurm_time(trim(line)));
  }
  return longest;
}

Result<> cancel_jobs(const std::vector<std::string>& ids) {
  std::vector<std::string> words{"scancel", "--quiet"};
  words.insert(words.end(), ids.begin(), ids.end());
  return ask_slurm(std::move(words)).map([](const std::string&) {});
}

}  // namespace proctor
