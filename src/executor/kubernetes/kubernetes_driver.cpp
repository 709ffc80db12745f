#include "executor/kubernetes/kubernetes_driver.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/digest.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "executor/cluster/cluster_executor.hpp"
#include "executor/kubernetes/kubernetes_batch_system.hpp"
#include "executor/kubernetes/single_pod.hpp"

namespace proctor {
namespace {

// A pod like those of a stage without GPUs.
Result<std::string> sample_manifest(const ClusterSpec& cluster) {
  const std::string image = cluster.config.image.empty() ? k_default_loader_image : cluster.config.image;
  const PodRequest request{.owner = new_pod_owner(random_token()),
                           .job = "job-1",
                           .title = "check",
                           .shape = {image},
                           .workspace = "/workspace",
                           .command = {k_pod_agent},
                           .high_priority = true};
  return pod_manifest(cluster.kubernetes, request, image);
}

// Kubernetes judges the pod as it would any other, but does not store it.
Result<> try_creation(const Kubectl& kubectl, const std::string& manifest) {
  const auto created = run_kubectl(kubectl.command({"create", "--dry-run=server", "--filename=-"}), manifest);
  return created || created.error().kind == ErrorKind::conflict ? Result<>{} : fail(created.error());
}

Result<> try_rights(const Kubectl& kubectl) {
  for (std::vector<std::string> right : std::initializer_list<std::vector<std::string>>{
           {"list", "pods"}, {"get", "pods"}, {"delete", "pods"}, {"create", "pods", "--subresource=exec"}}) {
    right.insert(right.begin(), {"auth", "can-i"});
    const Command question = kubectl.command(right);
    if (!run_kubectl(question)) {
      return fail(ErrorKind::invalid_input,
                  fmt::format("`{}` does not answer yes; grant the Role in docs/kubernetes.md",
                              quote_words(question.words)));
    }
  }
  return {};
}

RemoteRun run_without_plan(const Config& config, const std::string& root, const std::string& state) {
  return remote_run(config, root, state, config.operator_settings.cluster.journals);
}

// The pod stands in for the server's sandbox, whose words and variables name this machine's paths.
Command without_sandbox(Command command, const Config& config) {
  command.sandbox.clear();
  if (const auto& sandbox = config.operator_settings.sandbox) {
    for (const auto& [name, value] : sandbox->env) {
      if (const auto own = command.env.find(name); own != command.env.end() && own->second == value) {
        command.env.erase(own);
      }
    }
  }
  return command;
}

class KubernetesDriver final : public ClusterDriver {
 public:
  const ExecutorInfo& info() const override { return m_info; }

  void check(const ClusterSpec& cluster, bool high_priority, Diagnostics& diagnostics) const override {
    if (const auto manifest = sample_manifest(cluster); !manifest) {
      diagnostics.error(cluster.where, manifest.error().message);
    }
    if (high_priority && cluster.kubernetes.high_priority.empty()) {
      diagnostics.warning(
          cluster.where,
          "--high-priority has no effect, because kubernetes.high_priority names no priority class");
    }
  }

  std::optional<std::string> shortfall(const ClusterSpec& cluster,
                                       const StageDefinition& stage) const override {
    return pod_shortfall(cluster, stage);
  }

  std::optional<std::vector<std::string>> reuse_terms(const ClusterSpec& cluster,
                                                      const StageDefinition& stage) const override {
    return pod_reuse_terms(cluster, stage);
  }

  Result<std::unique_ptr<Executor>> create(const ClusterSpec& cluster,
                                           const RunContext& context) const override {
    const RemoteRun run = remote_run(context, journal_folder(context));
    return Remote::open(run).map([&](const std::shared_ptr<Remote>& remote) -> std::unique_ptr<Executor> {
      return std::make_unique<ClusterExecutor>(
          ClusterRun{context.plan, context.root, context.jobs, context.echo, context.header.high_priority,
                     cluster},
          std::make_unique<KubernetesBatchSystem>(cluster, context.header.token, remote, run.agents),
          remote->spool(), system_clock());
    });
  }

  Result<Command> probe_command(const ClusterSpec& cluster, const StageProbe& request) const override {
    return pod_probe_command({cluster.kubernetes, pod_shape(cluster, request.stage), "probe",
                              run_without_plan(request.config, request.root, request.state),
                              without_sandbox(request.probe, request.config), request.timeout});
  }

  // The image need not have the user's shell.
  Result<ExitStatus> run_shell(const ClusterSpec& cluster, const ShellRequest& request) const override {
    constexpr const char* k_script =
        R"(for shell in "${0##*/}" bash sh; do command -v "$shell" >/dev/null && exec "$shell"; done)";
    const StageDefinition& stage = *request.stage.definition;
    const Config& config = request.plan.catalog->config;
    if (const auto lack = pod_shortfall(cluster, stage)) {
      return fail(ErrorKind::unavailable, request.stage.name + ": " + *lack);
    }
    Command shell = without_sandbox(request.shell, config);
    shell.words = {"sh", "-c", k_script, shell.words.front()};
    return run_in_single_pod({cluster.kubernetes, pod_shape(cluster, stage), request.stage.name,
                              run_without_plan(config, request.root, request.state), std::move(shell),
                              stage.timeout, request.high_priority},
                             PodCommand::shell, request.say);
  }

  Result<> cancel_abandoned(const ClusterSpec& cluster, const RunHeader& run) const override {
    const std::string selector = label_selector(k_run_label, new_pod_owner(run.token).run);
    return run_kubectl(Kubectl(cluster.kubernetes).delete_pods({selector}, Deletion::confirmed))
        .map([](const std::string&) {});
  }

  Result<> try_cluster(const ClusterSpec& cluster) const override {
    const Kubectl kubectl(cluster.kubernetes);
    return sample_manifest(cluster)
        .and_then([&](const std::string& manifest) { return try_creation(kubectl, manifest); })
        .and_then([&] { return try_rights(kubectl); });
  }

 private:
  ExecutorInfo m_info{"kubernetes", "Kubernetes", true};
};

}  // namespace

const ClusterDriver& kubernetes_driver() {
  static const KubernetesDriver driver;
  return driver;
}

}  // namespace proctor
