#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

TEST_CASE("a stage's own Slurm keys override its cluster's, which override the top-level ones") {
  const Catalog catalog = load({.config = R"(
clusters:
- {name: hpc, kind: slurm, gpu_types: H100, ssh: [ssh, -p, 22, login], slurm: {partition: gpu, qos: low, wrapper: [a]}}
slurm: {partition: any, account: ci, qos: top, retries: 5}
)",
                                .stages = "- {name: H100-X, run: [a], slurm: {qos: top, wrapper: []}}"});
  const ClusterSpec& cluster = catalog.config.operator_settings.clusters.at(0);
  const JobOptions job = job_options(cluster, catalog.definitions.at(0));
  CHECK(job.sbatch ==
        std::map<std::string, std::string>{{"account", "ci"}, {"partition", "gpu"}, {"qos", "top"}});
  CHECK(job.wrapper.empty());
  CHECK(cluster.config.retries == 5);
  CHECK(cluster.config.ssh == Names{"-p", "22", "login"});
}

TEST_CASE("the values of a pod keep the types that Kubernetes expects") {
  const Catalog catalog =
      load({.config = R"(kubernetes: {pod: {a: [1, "1", true, 'true', 0644, 1Gi, 0.5, ~], b: {}}})"});
  CHECK(catalog.config.operator_settings.kubernetes.kubernetes.pod ==
        R"({"a":[1,"1",true,"true",420,"1Gi",0.5,null],"b":{}})");
}

TEST_CASE("a mistake in the list of clusters is reported with its fix") {
  const auto [items, message] = GENERATE(table<std::string, std::string>(
      {{"{name: a, kind: k8s, gpu_types: CPU}",
        "unknown cluster kind 'k8s'; write local, slurm or kubernetes"},
       {"{name: a, kind: slurm, gpu_types: CPU}, {name: a, kind: local, gpu_types: CPU}",
        "two clusters are named 'a'"},
       {"{name: a, kind: local, gpu_types: CPU}, {name: b, kind: local, gpu_types: A10}",
        "this machine is listed twice"},
       {"{name: ../a, kind: local, gpu_types: CPU}", "'../a' cannot name a cluster"},
       {"{name: a, kind: local, gpu_types: CPU, ssh: b}", "a cluster of kind local has no 'ssh'"},
       {"{name: a, kind: slurm, gpu_types: CPU, ssh: [b, -v]}", "'ssh' must end with the destination"},
       {"{name: a, kind: slurm, gpu_types: CPU, slurm: {container: [run]}}", "must say where the image goes"},
       {"{name: a, kind: kubernetes, gpu_types: A10, kubernetes: {node_selectors: {A10: ~}}}",
        "'A10' has no labels"},
       {"{name: a, kind: kubernetes, gpu_types: CPU, kubernetes: {imag: b}}", "did you mean 'image'?"}}));
  CHECK(contains(errors_of({.config = "clusters: [" + items + "]"}), message));
}

}  // namespace proctor::testing
