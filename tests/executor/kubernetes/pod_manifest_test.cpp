#include "executor/kubernetes/pod_manifest.hpp"

#include "base/json.hpp"
#include "executor/kubernetes/gpu_products.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

PodRequest two_gpu_request() {
  return {.owner = {"run", "controller"},
          .job = "job-7",
          .title = "DGX_H100-4_GPUs-PyTorch[a]-1",
          .shape = {"engine:12", 2, {{"product", "H100"}}},
          .workspace = "/src/engine",
          .command = {"/.proctor/proctor-agent", "$(HOME)"},
          .limit = Seconds(100)};
}

Json manifest_with(const std::string& setting, const PodRequest& request = two_gpu_request()) {
  const auto text = pod_manifest({.pod = setting, .high_priority = "urgent"}, request, "loader:1");
  REQUIRE(text);
  return *parse_json(*text);
}

std::string refusal_of(const std::string& setting) {
  const auto text = pod_manifest({.pod = setting}, two_gpu_request(), "loader:1");
  REQUIRE_FALSE(text);
  return text.error().message;
}

ClusterSpec cluster_with_h100s() {
  return {.config = {.image = "engine:12"},
          .kubernetes = {.node_selectors = {{"H100", {{"product", "H100"}}}}}};
}

StageDefinition stage_on(const std::string& spelling, const std::string& model) {
  return {.gpu = spelling, .gpu_type = plain_gpu_type(model)};
}

TEST_CASE("a pod asks for its stage's GPUs and nodes, and only its tests see them") {
  Json pod = manifest_with("{}");
  CHECK(pod["metadata"]["name"] == "proctor-dgx-h100-4-gpus-pytorch-a--1-run-7");
  CHECK(dump(pod["spec"]["nodeSelector"]) == R"({"product":"H100"})");
  CHECK(pod["spec"]["activeDeadlineSeconds"] == 700);
  CHECK_FALSE(pod["spec"].contains("priorityClassName"));
  Json& tests = pod["spec"]["containers"][0];
  CHECK(dump(tests["resources"]) == R"({"limits":{"nvidia.com/gpu":2}})");
  CHECK(dump(tests["env"]) == R"([{"name":"CUDA_VISIBLE_DEVICES","value":"0,1"}])");
  CHECK(tests["command"][1] == "$$(HOME)");
  Json& loader = pod["spec"]["initContainers"][0];
  CHECK(loader["image"] == "loader:1");
  CHECK_FALSE(loader.contains("resources"));
  CHECK(dump(loader["env"]) == R"([{"name":"NVIDIA_VISIBLE_DEVICES","value":"void"}])");
}

TEST_CASE("a pod without GPUs is kept from its node's GPUs") {
  PodRequest request = two_gpu_request();
  request.shape.gpus = 0;
  Json spec = manifest_with(R"({"spec":{"containers":[{"resources":{"limits":{"nvidia.com/gpu":8}}}]}})",
                            request)["spec"];
  CHECK(dump(spec["containers"][0]["resources"]) == R"({"limits":{}})");
  CHECK(dump(spec["containers"][0]["env"]) == R"([{"name":"NVIDIA_VISIBLE_DEVICES","value":"void"}])");
  CHECK_FALSE(spec.contains("tolerations"));
}

TEST_CASE("the pod setting adds to a pod, and replaces items of the same name or path") {
  Json pod = manifest_with(R"({"metadata": {"labels": {"team": "llm"}}, "spec": {
    "tolerations": [{"key": "ci"}],
    "volumes": [{"name": "workspace", "ephemeral": {}}, {"name": "models", "nfs": {}}],
    "initContainers": [{"name": "warm", "image": "tool:1"}],
    "containers": [{"name": "proxy", "image": "proxy:1"},
                   {"resources": {"limits": {"memory": "8Gi"}}, "securityContext": {"runAsUser": 7},
                    "volumeMounts": [{"name": "models", "mountPath": "/tmp"}]}]}})");
  Json& spec = pod["spec"];
  CHECK(pod["metadata"]["labels"]["team"] == "llm");
  CHECK(spec["tolerations"].size() == 2);
  CHECK(dump(spec["volumes"][3]) == R"({"name":"workspace","ephemeral":{}})");
  CHECK(spec["volumes"][4]["name"] == "models");
  CHECK(spec["containers"][1]["name"] == "proxy");
  CHECK(spec["containers"][0]["volumeMounts"].size() == 4);
  CHECK(spec["containers"][0]["volumeMounts"][1]["name"] == "models");
  CHECK(dump(spec["containers"][0]["resources"]) == R"({"limits":{"memory":"8Gi","nvidia.com/gpu":2}})");
  CHECK(dump(spec["initContainers"][0]["resources"]) == R"({"limits":{"memory":"8Gi"}})");
  CHECK(spec["initContainers"][0]["securityContext"]["runAsUser"] == 7);
  CHECK(spec["initContainers"][1]["name"] == "warm");
}

TEST_CASE("the pod setting cannot give a pod a token, restart it, or hide it from its run") {
  Json pod = manifest_with(R"({"metadata": {"labels": {"proctor-run": "other"}}, "spec": {
    "automountServiceAccountToken": true, "restartPolicy": "Always", "nodeSelector": {"product": "A10"},
    "containers": [{"name": "tests", "image": "other:1", "command": ["true"], "args": ["x"]}]}})");
  CHECK(pod["metadata"]["labels"]["proctor-run"] == "run");
  CHECK(pod["spec"]["automountServiceAccountToken"] == false);
  CHECK(pod["spec"]["restartPolicy"] == "Never");
  CHECK(pod["spec"]["nodeSelector"]["product"] == "H100");
  CHECK(pod["spec"]["containers"][0]["image"] == "engine:12");
  CHECK(pod["spec"]["containers"][0]["command"].size() == 2);
  CHECK_FALSE(pod["spec"]["containers"][0].contains("args"));
}

TEST_CASE("a pod setting of another form is refused with the fix") {
  CHECK(refusal_of(R"({"volumes": []})") == "a pod has no key 'volumes'; write kubernetes.pod.spec.volumes");
  CHECK(refusal_of(R"({"labels": {}})") == "a pod has no key 'labels'; write kubernetes.pod.metadata.labels");
  CHECK(refusal_of(R"({"metadata": {"namespace": "a"}})") ==
        "kubernetes.pod cannot choose the namespace; write kubernetes.namespace");
  for (const char* setting :
       {R"({"spec": 3})", R"({"spec": {"containers": {"name": "tests"}}})",
        R"({"spec": {"containers": ["tests"]}})", R"({"metadata": {"labels": ["a"]}})"}) {
    CHECK(refusal_of(setting).starts_with("kubernetes.pod does not have the form of a pod: "));
  }
}

TEST_CASE("every term of a pod's affinity excludes the faulty nodes, and the others are only avoided") {
  PodRequest request = two_gpu_request();
  request.excluded_nodes = {"n1"};
  request.avoided_nodes = {"n2"};
  request.high_priority = true;
  Json spec = manifest_with(R"({"spec": {"affinity": {"nodeAffinity": {
    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{}, {}]}}}}})",
                            request)["spec"];
  Json& affinity = spec["affinity"]["nodeAffinity"];
  const std::string not_n1 =
      R"({"matchFields":[{"key":"metadata.name","operator":"NotIn","values":["n1"]}]})";
  CHECK(dump(affinity["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]) ==
        "[" + not_n1 + "," + not_n1 + "]");
  CHECK(affinity["preferredDuringSchedulingIgnoredDuringExecution"][0]["preference"]["matchFields"][0]
                ["values"][0] == "n2");
  CHECK(spec["priorityClassName"] == "urgent");
}

TEST_CASE("a stage gets the node selector of its own spelling, or else of its model") {
  ClusterSpec cluster = cluster_with_h100s();
  StageDefinition stage = stage_on("DGX_H100", "H100");
  stage.arch = "aarch64";
  CHECK(dump(pod_shape(cluster, stage).node_selector) ==
        R"({"kubernetes.io/arch":"arm64","kubernetes.io/os":"linux","product":"H100"})");
  cluster.kubernetes.node_selectors["dgx_h100"] = {{"product", "DGX"}};
  CHECK(pod_shape(cluster, stage).node_selector.at("product") == "DGX");
}

TEST_CASE(
    "a type without a selector gets the nodes of its known products, under every term of the affinity") {
  ClusterSpec cluster = cluster_with_h100s();
  CHECK(pod_shape(cluster, stage_on("H100", "H100")).gpu_products.empty());
  // The cluster may have GPUs that it does not list.
  cluster.gpu_types = {"A10"};
  CHECK_FALSE(pod_shortfall(cluster, stage_on("A10", "A10")));
  PodRequest request = two_gpu_request();
  request.shape = pod_shape(cluster, stage_on("A10", "A10"));
  const auto terms_with = [&](const std::string& setting) {
    return dump(manifest_with(
        setting, request)["spec"]["affinity"]["nodeAffinity"]
                         ["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]);
  };
  const std::string a10 = R"({"key":"nvidia.com/gpu.product","operator":"In","values":["NVIDIA-A10"]}]})";
  CHECK(terms_with("{}") == R"([{"matchExpressions":[)" + a10 + "]");
  CHECK(
      terms_with(R"({"spec": {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
          {"nodeSelectorTerms": [{"matchExpressions": [{"key": "a"}]}, {"matchExpressions": [{"key": "b"}]}]}}}}})") ==
      R"([{"matchExpressions":[{"key":"a"},)" + a10 + R"(,{"matchExpressions":[{"key":"b"},)" + a10 + "]");
}

TEST_CASE("no product belongs to two built-in types, and a project can only narrow such a type") {
  const GpuTypes types;
  std::set<std::string> seen;
  for (const std::string& name : types.names()) {
    INFO(name);
    const auto products = gpu_products(*types.named(name));
    CHECK(products.empty() == (name == "B100"));
    for (const std::string& product : products) {
      CHECK(seen.insert(product).second);
    }
  }
  CHECK(gpu_products({.name = "H100", .devices = {"H100 PCIe", "A10"}}) ==
        std::vector<std::string>{"NVIDIA-H100-PCIe"});
  CHECK(gpu_products({.name = "Large", .devices = {"*H200 NVL"}}) ==
        std::vector<std::string>{"NVIDIA-H200-NVL"});
}

TEST_CASE("a stage is refused if its pod could get another type of GPU") {
  ClusterSpec cluster = cluster_with_h100s();
  cluster.gpu_types = {"X9"};
  CHECK(pod_shortfall(cluster, stage_on("X9", "X9")) ==
        "its pod could get any type of GPU; give the labels of the X9 nodes in kubernetes.node_selectors.X9, "
        "or "
        "write {} there if the cluster has no other GPUs");
  cluster.kubernetes.node_selectors["X9"] = {};
  CHECK_FALSE(pod_shortfall(cluster, stage_on("X9", "X9")));
}

TEST_CASE("results are not reused in another context or namespace") {
  const auto terms_in = [](const std::string& context, const std::string& name_space) {
    return pod_reuse_terms({.config = {.image = "engine:12"}, .kubernetes = {context, name_space}},
                           stage_on("H100", "H100"));
  };
  CHECK(terms_in("a", "ci") != terms_in("b", "ci"));
  CHECK(terms_in("a", "ci") != terms_in("a", "other"));
}

TEST_CASE(
    "results are reused only for a fixed image and type of GPU, whatever the pod's labels and priority") {
  ClusterSpec cluster = cluster_with_h100s();
  StageDefinition stage = stage_on("H100", "H100");
  const auto terms = pod_reuse_terms(cluster, stage);
  REQUIRE(terms);
  cluster.kubernetes.pod = R"({"metadata": {"labels": {"a": "b"}}, "spec": {"priorityClassName": "ci"}})";
  CHECK(pod_reuse_terms(cluster, stage) == terms);
  cluster.kubernetes.pod = R"({"spec": {"volumes": [{"name": "models"}]}})";
  CHECK(pod_reuse_terms(cluster, stage) != terms);
  for (const char* image : {"engine", "engine:latest", "registry:5000/engine"}) {
    stage.image = image;
    CHECK_FALSE(pod_reuse_terms(cluster, stage));
  }
  stage.image = "engine@sha256:12ab";
  CHECK(pod_reuse_terms(cluster, stage));
  stage.gpu = k_any_gpu;
  CHECK_FALSE(pod_reuse_terms(cluster, stage));
}

}  // namespace
}  // namespace proctor::testing
