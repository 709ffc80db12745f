#include "executor/kubernetes/single_pod.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "executor/cluster/job_relay.hpp"
#include "executor/kubernetes/kubernetes_batch_system.hpp"
#include "process/foreground.hpp"
#include "process/interrupts.hpp"
#include "process/temporary_folder.hpp"

namespace proctor {

template <typename Visit>
void fields(Visit& visit, SinglePod& pod) {
  visit("context", pod.config.context);
  visit("namespace", pod.config.name_space);
  visit("loader_image", pod.config.loader_image);
  visit("pod", pod.config.pod);
  visit("pending", pod.config.pending);
  visit("lease", pod.config.lease);
  visit("image", pod.shape.image);
  visit("gpus", pod.shape.gpus);
  visit("node_selector", pod.shape.node_selector);
  visit("gpu_products", pod.shape.gpu_products);
  visit("title", pod.title);
  visit("root", pod.run.root);
  visit("state", pod.run.state);
  visit("excluded", pod.run.excluded);
  visit("agents", pod.run.agents);
  visit("words", pod.command.words);
  visit("dir", pod.command.dir);
  visit("env", pod.command.env);
  visit("timeout", pod.timeout);
}

namespace {

constexpr const char* k_pod_probe_argument = "__pod";
constexpr const char* k_single_job = "job-1";

// Returns once the pod has the workspace.
Result<> await_pod(BatchSystem& batch, Transport& transport,
                   const std::function<void(const std::string&)>& say) {
  constexpr Seconds k_pause{0.05};
  constexpr Seconds k_between_listings{2};
  std::string said;
  for (Seconds listed = steady_now(); interrupt_count() == 0; system_clock().sleep(k_pause)) {
    const auto replies = transport.receive(Transport::Read::now);
    if (std::ranges::any_of(replies,
                            [](const auto& reply) { return std::holds_alternative<HostReady>(reply); })) {
      return {};
    }
    if (const auto failure = transport.failure()) {
      return fail(ErrorKind::unavailable, *failure);
    }
    if (steady_now() - listed < k_between_listings) {
      continue;
    }
    const auto statuses = batch.list().get();
    if (!statuses) {
      return fail(statuses.error());
    }
    listed = steady_now();
    const JobStatus& status = statuses->front();
    if (status.state == JobState::ended) {
      return fail(ErrorKind::unavailable,
                  fmt::format("pod {} cannot start ({})", status.id, status.state_text));
    }
    if (std::exchange(said, status.pending_reason) != status.pending_reason && !said.empty()) {
      say(fmt::format("pod {} is pending ({})", status.id, said));
    }
  }
  return fail(ErrorKind::unavailable, describe_interrupt());
}

Result<ExitStatus> run_probe(const Command& command, Seconds timeout) {
  return capture(command, timeout).and_then([&](const Captured& answer) -> Result<ExitStatus> {
    if (!answer.status) {
      return fail(ErrorKind::unavailable, "it did not end within " + format_duration(timeout));
    }
    write_all(STDOUT_FILENO, answer.out);
    write_all(STDERR_FILENO, answer.err);
    return *answer.status;
  });
}

// `kubectl exec` can set neither the folder nor the variables, which is also true of a sandbox's command.
Result<ExitStatus> run_in_pod(const Kubectl& kubectl, const std::string& name, const SinglePod& pod,
                              PodCommand kind) {
  const bool is_shell = kind == PodCommand::shell;
  const Command exec = kubectl.exec_in(name, k_tests_container, is_shell && ::isatty(STDIN_FILENO) == 1);
  Command inner = pod.command;
  inner.sandbox = exec.words;
  inner.env["PROCTOR_GPUS"] = std::to_string(pod.shape.gpus);
  return in_sandbox(inner).and_then([&](const Command& outer) {
    const Command command{outer.words, exec.dir, exec.env};
    return is_shell ? run_in_foreground(command) : run_probe(command, pod.timeout);
  });
}

}  // namespace

Result<ExitStatus> run_in_single_pod(const SinglePod& pod, PodCommand kind,
                                     const std::function<void(const std::string&)>& say) {
  catch_interrupts();
  const auto folder = TemporaryFolder::create(system_temporary_folder() + "/proctor-pod-", false);
  if (!folder) {
    return fail(folder.error());
  }
  RemoteRun run = pod.run;
  run.folder = folder->path() + "/journals";
  const auto remote = Remote::open(run);
  if (!remote) {
    return fail(remote.error());
  }
  const auto spool = (*remote)->spool();
  const auto transport = spool->create(k_single_job, folder->path());
  if (!transport) {
    return fail(transport.error());
  }
  KubernetesBatchSystem batch({.kubernetes = pod.config}, random_token(), *remote, run.agents);
  const std::string job_folder = spool->folder_of(k_single_job);
  // The relay gets no order. It keeps the pod alive, for as long as this process renews its lease.
  const Seconds limit = pod.timeout + pod.config.pending;
  const auto name = batch
                        .submit({.name = k_single_job,
                                 .title = pod.title,
                                 .limit = pod.timeout,
                                 .high_priority = pod.high_priority,
                                 .folder = job_folder,
                                 .command = relay_command(spool->program(), {job_folder, limit})},
                                pod.shape)
                        .get();
  if (!name) {
    return fail(name.error());
  }
  return await_pod(batch, **transport, say).and_then([&] {
    say(fmt::format("a shell for {} in pod {}, on a copy of the workspace; leave it to delete the pod",
                    pod.title, *name));
    return run_in_pod(batch.pods().kubectl(), *name, pod, kind);
  });
}

Command pod_probe_command(const SinglePod& pod) {
  return {.words = {"/proc/self/exe", k_pod_probe_argument, dump(to_json_value(pod))},
          .env = kubectl_variables()};
}

std::optional<int> run_as_pod_probe(const std::vector<std::string>& arguments) {
  if (arguments.size() != 2 || arguments[0] != k_pod_probe_argument) {
    return std::nullopt;
  }
  SinglePod pod;
  from_json_value(parse_json(arguments[1]).value_or(Json()), pod);
  const auto status = run_in_single_pod(pod, PodCommand::probe, [](const std::string& /*text*/) {});
  if (!status) {
    write_all(STDERR_FILENO, status.error().message + "\n");
  }
  return status && status->signal == 0 ? status->code : 1;
}

}  // namespace proctor
