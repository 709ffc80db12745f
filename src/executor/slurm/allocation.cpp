#include "executor/slurm/allocation.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <future>
#include <utility>

#include "base/digest.hpp"
#include "executor/slurm/login_host.hpp"
#include "executor/slurm/longest_limit.hpp"
#include "executor/slurm/reasons.hpp"
#include "executor/slurm/slurm_batch_system.hpp"
#include "process/foreground.hpp"

namespace proctor {
namespace {

using Words = std::vector<std::string>;

Words joined(std::initializer_list<Words> parts) {
  Words words;
  for (const Words& part : parts) {
    words.insert(words.end(), part.begin(), part.end());
  }
  return words;
}

// One command that runs on the first node of an allocation.
struct NodeCommand {
  const ClusterSpec& cluster;
  const Config& config;
  const StageDefinition& stage;
  const std::string& root;
  Command command;
  Words srun;
  Words time_limit;  // words that end the command in time

  bool is_remote() const { return !cluster.config.ssh.empty(); }
};

// The server's sandbox and its folders exist only where its file system does.
void leave_sandbox(Command& command, const Config& config) {
  command.sandbox.clear();
  if (const auto& sandbox = config.operator_settings.sandbox) {
    std::erase_if(command.env, [&](const auto& variable) {
      const auto own = sandbox->env.find(variable.first);
      return own != sandbox->env.end() && own->second == variable.second;
    });
  }
}

// The words that salloc runs. The command's variables go through `env`, so that they cannot change how
// Slurm's own programs behave.
Result<Words> words_in_allocation(NodeCommand node) {
  Command& command = node.command;
  if (node.is_remote()) {
    leave_sandbox(command, node.config);
  }
  const std::string workspace = node.is_remote() ? k_workspace_copy : node.root;
  const Words wrapper = wrapping_words(node.cluster, node.stage, {workspace, workspace});
  command.env["PROCTOR_GPUS"] = std::to_string(node.stage.gpus);
  if (!command.sandbox.empty()) {
    command.words = joined({wrapper, command.words});
    return in_sandbox(command).map([&](const Command& confined) {
      return joined({without_credentials(), node.srun, node.time_limit, confined.words});
    });
  }
  Words variables{"env"};
  for (const auto& [name, value] : command.env) {
    variables.push_back(name + "=" + value);
  }
  // A second srun would wait for the resources that the first one holds, so the two become one.
  if (starts_with_srun(wrapper)) {
    node.srun.front() = wrapper.front();
    return joined({without_credentials(),
                   node.time_limit,
                   node.srun,
                   {wrapper.begin() + 1, wrapper.end()},
                   variables,
                   command.words});
  }
  return joined({without_credentials(), node.srun, node.time_limit, variables, wrapper, command.words});
}

LoginCommand login_command(const NodeCommand& node, const std::string& state, Words words) {
  return {remote_run(node.config, node.root, state, node.config.operator_settings.cluster.journals),
          node.cluster.config.ssh, node.cluster.config.remote_dir, node.command.dir, std::move(words)};
}

Command local_command(const NodeCommand& node, Words words) {
  return SlurmClient({}).command(std::move(words), node.command.sandbox.empty() ? node.command.dir : "/");
}

Seconds accepted_limit(const ClusterSpec& cluster, JobRequest job) {
  const Seconds wanted = job.limit;
  const auto is_too_long = [&](Seconds limit) {
    job.limit = limit;
    const auto tried = try_request(cluster, job);
    return !tried && objection_in(tried.error().message) == Objection::time_limit;
  };
  return is_too_long(wanted)
             ? longest_accepted_limit(wanted, {}, [&](Seconds limit) { return !is_too_long(limit); })
                   .value_or(wanted)
             : wanted;
}

// Slurm accepts some limits with which it will never start a job, and salloc then waits for ever. This
// shortens the limit of the run's one job, until that has started or `ended` is ready.
void shorten_while_pending(SlurmRun run, const std::future<void>& ended) {
  sigset_t signals;
  sigfillset(&signals);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const SlurmClient client(run.cluster.config.ssh);
  const Seconds pause = run.cluster.config.poll;
  SlurmBatchSystem batch(std::move(run));
  while (ended.wait_for(pause) == std::future_status::timeout) {
    for (const JobStatus& job : batch.list().get().value_or(std::vector<JobStatus>{})) {
      if (!job.name.empty() && job.state != JobState::pending) {
        return;
      }
      if (!job.name.empty() && job.longest_limit) {
        (void)client.ask(set_limit_words(job.id, *job.longest_limit));  // the next round tries again
      }
    }
  }
}

}  // namespace

Result<Command> probe_in_allocation(const ClusterSpec& cluster, const StageProbe& request) {
  StageDefinition one_node = request.stage;
  one_node.gpus /= std::exchange(one_node.nodes, 1);
  const JobRequest job{.title = "proctor-probe", .stage = &one_node, .limit = 2 * request.timeout};
  const NodeCommand node{
      cluster,
      request.config,
      one_node,
      request.root,
      request.probe,
      srun_words(job_options(cluster, one_node), 1, 1),
      {"timeout", "--verbose", "--kill-after=5", fmt::format("{}", request.timeout.count())}};
  return words_in_allocation(node).map([&](const Words& inner) {
    Words words = joined({{"salloc", "--quiet"}, allocation_arguments(cluster, job), inner});
    return node.is_remote() ? through_login_host(login_command(node, request.state, std::move(words)))
                            : local_command(node, std::move(words));
  });
}

Result<ExitStatus> shell_in_allocation(const ClusterSpec& cluster, const ShellRequest& request) {
  const StageDefinition& stage = *request.stage.definition;
  JobRequest job{.title = request.stage.name,
                 .stage = &stage,
                 .limit = stage.timeout,
                 .high_priority = request.high_priority};
  job.limit = accepted_limit(cluster, job);
  NodeCommand node{cluster,
                   request.plan.catalog->config,
                   stage,
                   request.root,
                   request.shell,
                   {"srun", "--nodes=1", "--ntasks=1", "--overlap",
                    ::isatty(STDIN_FILENO) == 1 ? "--pty" : "--unbuffered"}};
  // Another host or an image may lack this user's shell.
  if (node.is_remote() || !image_of(cluster, stage).empty()) {
    node.command.words = {"sh", "-c", R"(test -x "$0" && exec "$0"; exec sh)", request.shell.words.front()};
  }
  return words_in_allocation(node).and_then([&](const Words& inner) {
    const JobOptions options = job_options(cluster, stage);
    const SlurmRun run{
        .cluster = cluster, .token = random_token(), .named_clusters = named_clusters(cluster, options)};
    Words words = joined({{"salloc"},
                          allocation_arguments(cluster, job),
                          {"--comment=" + job_tag(run.token) + "shell"},
                          inner});
    std::promise<void> end;
    std::future<void> shortening;
    if (!fixed_limit_in(options)) {
      shortening = std::async(std::launch::async, shorten_while_pending, run, end.get_future());
    }
    auto status = node.is_remote() ? run_on_login_host(login_command(node, request.state, std::move(words)))
                                   : run_in_foreground(local_command(node, std::move(words)));
    end.set_value();
    return status;
  });
}

}  // namespace proctor
