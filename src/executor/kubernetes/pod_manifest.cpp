#include "executor/kubernetes/pod_manifest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "catalog/conventions.hpp"
#include "executor/common/cluster_driver.hpp"
#include "executor/kubernetes/gpu_products.hpp"
#include "executor/kubernetes/pod_merge.hpp"

namespace proctor {
namespace {

constexpr const char* k_gpu_resource = "nvidia.com/gpu";

// Its arguments are the agent's path, the exit code for a missing program, and how many fifths of a second it
// waits. Not every `sleep` takes a fraction.
constexpr const char* k_loader_script = R"sh(
for program in cat chmod mkdir mv rm sleep uname wc; do command -v $program >/dev/null || exit $2; done
left=$3
until [ -e "$1" ]; do
  [ $left -gt 0 ] || { echo "no agent has arrived"; exit 1; }
  if sleep 0.2 2>/dev/null; then left=$((left - 1)); else sleep 1; left=$((left - 5)); fi
done)sh";

// A stage's own spelling of its type, such as DGX_H100, comes before the model.
const std::map<std::string, std::string>* selector_of(const ClusterSpec& cluster,
                                                      const StageDefinition& stage) {
  for (const std::string& name : {stage.gpu, stage.gpu_type ? stage.gpu_type->name : stage.gpu}) {
    for (const auto& [type, labels] : cluster.kubernetes.node_selectors) {
      if (equal_ignoring_case(type, name)) {
        return &labels;
      }
    }
  }
  return nullptr;
}

// Kubernetes pulls such an image anew for each pod.
bool is_latest(const std::string& image) {
  const std::string_view name = split(image, '/').back();
  return !contains(name, ":") || name.ends_with(":latest");
}

int32_t whole_seconds(Seconds duration) {
  return static_cast<int32_t>(
      std::min<double>(std::ceil(duration.count()), std::numeric_limits<int32_t>::max()));
}

// Kubernetes would replace $(NAME) in a command by the variable's value.
Json literal_words(const std::vector<std::string>& words) {
  Json array = Json::array();
  for (const std::string& word : words) {
    array.push_back(replace_all(word, "$", "$$"));
  }
  return array;
}

Json variable(const char* name, const std::string& value) {
  return {{"name", name}, {"value", value}};
}

Json mount(const char* volume, const std::string& path) {
  return {{"name", volume}, {"mountPath", path}};
}

// CUDA's images ask the container runtime for all of the node's GPUs, unless they are told otherwise.
Json no_gpus_variable() {
  return variable("NVIDIA_VISIBLE_DEVICES", "void");
}

// The GPUs of a pod are numbered from 0, whichever of the node's they are.
Json gpu_variable(int gpus) {
  std::vector<std::string> numbers(static_cast<size_t>(gpus));
  std::ranges::generate(numbers, [next = 0]() mutable { return std::to_string(next++); });
  return gpus == 0 ? no_gpus_variable() : variable("CUDA_VISIBLE_DEVICES", join(numbers, ","));
}

// What the `pod` setting may change.
Json default_pod(const PodRequest& request, Seconds grace) {
  const auto empty_volume = [](const char* name, Json options) {
    return Json{{"name", name}, {"emptyDir", std::move(options)}};
  };
  const Json tests{
      {"name", k_tests_container},
      {"env", Json::array({gpu_variable(request.shape.gpus)})},
      {"volumeMounts", Json::array({mount("proctor", k_pod_folder), mount("tmp", "/tmp"),
                                    mount("shm", "/dev/shm"), mount("workspace", request.workspace)})}};
  // Without a volume, /dev/shm has 64 MiB, which is too little for NCCL and for PyTorch's data loaders.
  Json spec{
      {"enableServiceLinks", false},
      {"terminationGracePeriodSeconds", whole_seconds(grace)},
      {"containers", Json::array({tests})},
      {"volumes", Json::array({empty_volume("proctor", Json::object()), empty_volume("tmp", Json::object()),
                               empty_volume("shm", {{"medium", "Memory"}}),
                               empty_volume("workspace", Json::object())})}};
  if (request.shape.gpus > 0) {
    spec["tolerations"].push_back(
        {{"key", k_gpu_resource}, {"operator", "Exists"}, {"effect", "NoSchedule"}});
  }
  return {{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", Json::object()}, {"spec", spec}};
}

void set_identity(Json& metadata, const PodRequest& request) {
  metadata["name"] = pod_name(request);
  metadata["annotations"]["proctor-stage"] = request.title;
  metadata["annotations"]["kubectl.kubernetes.io/default-container"] = k_tests_container;
  Json& labels = metadata["labels"];
  labels[k_manager_label] = "proctor";
  labels[k_run_label] = request.owner.run;
  labels[k_controller_label] = request.owner.controller;
  labels[k_job_label] = request.job;
}

// Quotas and security policies judge each container, so the loader takes after the tests' container. It costs
// nothing more, because the two never run together.
Json loader_like(const Json& tests, const std::string& image, Seconds lease) {
  constexpr Seconds k_time_for_upload{60};
  Json loader{{"name", k_loader_container},
              {"image", image},
              {"command", literal_words({"sh", "-c", k_loader_script, "sh", k_pod_agent,
                                         std::to_string(k_loader_lacks_program),
                                         std::to_string(whole_seconds(5 * (lease + k_time_for_upload)))})},
              {"env", Json::array({no_gpus_variable()})},
              {"volumeMounts", Json::array({mount("proctor", k_pod_folder)})}};
  for (const char* key : {"resources", "securityContext", "imagePullPolicy", "terminationMessagePolicy"}) {
    if (tests.contains(key)) {
      loader[key] = tests[key];
    }
  }
  return loader;
}

void set_containers(Json& spec, const PodRequest& request, const std::string& loader_image, Seconds lease) {
  Json tests = spec["containers"].at(0);
  tests["image"] = request.shape.image;
  tests["command"] = literal_words(request.command);
  tests["terminationMessagePolicy"] = "FallbackToLogsOnError";
  tests.erase("args");
  for (const char* kind : {"requests", "limits"}) {
    if (tests.contains("resources") && tests["resources"].contains(kind)) {
      tests["resources"][kind].erase(k_gpu_resource);
    }
  }
  Json first = spec.value("initContainers", Json::array());
  first.insert(first.begin(), loader_like(tests, loader_image, lease));
  spec["initContainers"] = std::move(first);
  if (request.shape.gpus > 0) {
    tests["resources"]["limits"][k_gpu_resource] = request.shape.gpus;
  }
  spec["containers"][0] = std::move(tests);
}

// A requirement on a field takes only one value.
void add_other_than(Json& term, const std::set<std::string>& nodes) {
  for (const std::string& node : nodes) {
    term["matchFields"].push_back(
        {{"key", "metadata.name"}, {"operator", "NotIn"}, {"values", Json::array({node})}});
  }
}

void set_nodes(Json& spec, const PodRequest& request) {
  for (const auto& [label, value] : request.shape.node_selector) {
    spec["nodeSelector"][label] = value;
  }
  const std::vector<std::string>& products = request.shape.gpu_products;
  if (!request.excluded_nodes.empty() || !products.empty()) {
    // A node needs to match only one of the terms, so each must have every requirement.
    Json& terms = spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
                      ["nodeSelectorTerms"];
    if (terms.empty()) {
      terms.push_back(Json::object());
    }
    for (Json& term : terms) {
      add_other_than(term, request.excluded_nodes);
      if (!products.empty()) {
        term["matchExpressions"].push_back(
            {{"key", k_gpu_product_label}, {"operator", "In"}, {"values", products}});
      }
    }
  }
  if (!request.avoided_nodes.empty()) {
    Json term;
    add_other_than(term, request.avoided_nodes);
    spec["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"].push_back(
        {{"weight", 100}, {"preference", term}});
  }
}

}  // namespace

PodOwner new_pod_owner(const std::string& token) {
  constexpr size_t k_digits = 12;
  return {sha256(token).substr(0, k_digits), random_token().substr(0, k_digits)};
}

std::optional<std::string> pod_shortfall(const ClusterSpec& cluster, const StageDefinition& stage) {
  if (stage.nodes > 1) {
    return fmt::format(
        "it needs {} nodes, and a pod has one; Proctor starts no ranks across pods, so run it on Slurm",
        stage.nodes);
  }
  if (auto lack = job_shortfall(stage)) {
    return lack;
  }
  if (image_of(cluster, stage).empty()) {
    return "a pod needs an image; set the stage's 'image', or kubernetes.image";
  }
  if (stage.gpu_type && selector_of(cluster, stage) == nullptr && gpu_products(*stage.gpu_type).empty()) {
    return fmt::format(
        "its pod could get any type of GPU; give the labels of the {0} nodes in "
        "kubernetes.node_selectors.{0}, "
        "or write {{}} there if the cluster has no other GPUs",
        stage.gpu);
  }
  return std::nullopt;
}

PodShape pod_shape(const ClusterSpec& cluster, const StageDefinition& stage) {
  PodShape shape{image_of(cluster, stage), stage.gpus, {{"kubernetes.io/os", "linux"}}};
  if (!stage.arch.empty()) {
    shape.node_selector["kubernetes.io/arch"] = stage.arch == k_arm_cpu ? "arm64" : "amd64";
  }
  if (const auto* labels = selector_of(cluster, stage)) {
    shape.node_selector.insert(labels->begin(), labels->end());
  } else if (stage.gpu_type) {
    shape.gpu_products = gpu_products(*stage.gpu_type);
  }
  return shape;
}

std::optional<std::vector<std::string>> pod_reuse_terms(const ClusterSpec& cluster,
                                                        const StageDefinition& stage) {
  const PodShape shape = pod_shape(cluster, stage);
  if (stage.gpu == k_any_gpu || is_latest(shape.image)) {
    return std::nullopt;
  }
  Json spec = parse_json(cluster.kubernetes.pod).value_or(Json::object()).value("spec", Json::object());
  // These decide only whether and when a pod starts.
  for (const char* key : {"priorityClassName", "imagePullSecrets", "schedulerName"}) {
    if (spec.contains(key)) {
      spec.erase(key);
    }
  }
  // Another cluster has other drivers, and in another namespace the same names stand for other volumes.
  return std::vector<std::string>{"kubernetes", cluster.kubernetes.context, cluster.kubernetes.name_space,
                                  shape.image,  dump(shape.node_selector),  join(shape.gpu_products, " "),
                                  dump(spec)};
}

// The name is also the pod's host name, which may have 63 characters.
std::string pod_name(const PodRequest& request) {
  constexpr size_t k_longest_title = 28;
  std::string title = lower(request.title.substr(0, k_longest_title));
  std::ranges::replace_if(
      title, [](char c) { return !is_alphanumeric(c); }, '-');
  return fmt::format("proctor-{}-{}-{}", title, request.owner.run, split(request.job, '-').back());
}

Result<std::string> pod_manifest(const KubernetesConfig& config, const PodRequest& request,
                                 const std::string& loader_image) {
  // An evicted pod must last until a listing has shown why it ends.
  constexpr Seconds k_grace{15};
  try {
    Json pod = default_pod(request, k_grace);
    if (const auto merged = merge_into_pod(pod, config.pod); !merged) {
      return fail(merged.error());
    }
    set_identity(pod["metadata"], request);
    Json& spec = pod["spec"];
    spec["restartPolicy"] = "Never";
    spec["automountServiceAccountToken"] = false;
    // The deadline counts from the pod's arrival on its node, so it includes the pulling of the image.
    spec["activeDeadlineSeconds"] = whole_seconds(request.limit + config.pending);
    if (request.high_priority && !config.high_priority.empty()) {
      spec["priorityClassName"] = config.high_priority;
    }
    set_containers(spec, request, loader_image, config.lease);
    set_nodes(spec, request);
    return dump(pod);
  } catch (const Json::exception& error) {
    const std::string_view text = error.what();
    return fail(ErrorKind::invalid_input, fmt::format("kubernetes.pod does not have the form of a pod: {}",
                                                      trim(text.substr(text.find(']') + 1))));
  }
}

}  // namespace proctor
