#include "server/checkout/run_settings.hpp"
#include "base/text.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

struct UntrustedCommit {
  // Builds the catalog from the commit's proctor.yml and one stage.
  Catalog build(const std::string& settings, const std::string& stage) {
    const ServerConfig server = parse_server_config(
        {"server.yml",
         "state: /s\nforge: {kind: github}\nexecutor: slurm\nrepositories: [{name: a/b, clone_url: /b}]\n"
         "slurm: {partition: ci, time: '10', options: [--switches=1], retries: 1}\nstage_slurm_keys: [time, "
         "mem]\nkeep: {runs: 7}\n"},
        "/", diagnostics);
    const Config own = parse_config({"proctor.yml", settings}, {}, diagnostics);
    const CatalogSources files{.stages = {{"stages.yml", "stages:\n- " + stage + "\n"}}};
    return build_run_catalog(
        {own.project, {.gpu_release = Seconds(5)}, operator_settings(server, "/w", {"confine"})},
        own.operator_settings.cluster.job, server,
        [&](Config config) { return build_catalog(std::move(config), files, diagnostics); }, diagnostics);
  }

  Diagnostics diagnostics;
};

}  // namespace

TEST_CASE_METHOD(UntrustedCommit,
                 "a commit decides its project's settings, and neither the policy nor the operator's") {
  const Catalog catalog = build(
      "retry: {times: 3}\ngpu_release_s: 1\nkeep: {runs: 1}\nwebhook: {attempts: 1}\nlauncher: {command: "
      "[evil], nodes: 9}\nslurm: {retries: 50, proctor: /evil, journals: /evil}\n",
      "{name: CPU-A, run: [a]}");
  CHECK(diagnostics.text().empty());
  const OperatorSettings& operation = catalog.config.operator_settings;
  CHECK(catalog.definitions.at(0).retry.times == 3);
  CHECK(catalog.config.policy.gpu_release == Seconds(5));
  CHECK((operation.keep.runs == 7 && operation.webhook.attempts == WebhookPolicy{}.attempts));
  CHECK((operation.launcher.command.empty() && operation.cluster.proctor.empty()));
  CHECK((operation.cluster.retries == 1 && operation.cluster.journals == "/w/jobs"));
  CHECK(operation.sandbox.value().command == std::vector<std::string>{"confine"});
  CHECK(catalog.definitions.at(0).slurm.sbatch.at("partition") == "ci");
}

TEST_CASE_METHOD(UntrustedCommit,
                 "only the slurm keys on the operator's list reach a stage, and the others get a warning") {
  const Catalog catalog = build(
      "slurm: {mem: 1G, time: '20', account: other}\n",
      "{name: CPU-A, run: [a], slurm: {time: '10', partition: big, options: [--uid=0], wrapper: [evil]}}");
  const JobOptions& job = catalog.definitions.at(0).slurm;
  CHECK(job.sbatch == std::map<std::string, std::string>{{"mem", "1G"}, {"partition", "ci"}, {"time", "10"}});
  CHECK(job.options == std::vector<std::string>{"--switches=1"});
  CHECK(job.wrapper.empty());
  CHECK_FALSE(diagnostics.has_errors());
  CHECK(contains(diagnostics.text(),
                 "the project's slurm keys account, options, partition, wrapper are ignored"));
}

TEST_CASE_METHOD(UntrustedCommit, "only the allowed slurm keys override those of a fleet's cluster") {
  const Catalog catalog =
      build("slurm: {mem: 1G}\n", "{name: CPU-A, run: [a], slurm: {time: '10', partition: ci}}");
  const ClusterSpec cluster{
      .name = "hpc", .config = {.job = {.sbatch = {{"mem", "2G"}, {"partition", "hpc"}, {"time", "5"}}}}};
  CHECK(job_options(cluster, catalog.definitions.at(0)).sbatch ==
        std::map<std::string, std::string>{{"mem", "1G"}, {"partition", "hpc"}, {"time", "10"}});
}

TEST_CASE("a pod confines a test, a Slurm container does not, and the server's wrapper does not behind ssh") {
  const TestConfinement wrapped{.wrapper = {"confine"}};
  ClusterSpec hpc{.kind = ClusterKind::slurm};
  CHECK((is_confined(hpc, wrapped) && !is_confined(hpc, {})));
  hpc.config.container = {"enter", "{image}"};
  hpc.config.image = "ci:1";
  CHECK((is_confined(hpc, wrapped) && !is_confined(hpc, {})));
  hpc.config.ssh = {"login"};
  CHECK_FALSE(is_confined(hpc, wrapped));
  CHECK(is_confined(default_kubernetes(), {}));
}

TEST_CASE_METHOD(UntrustedCommit, "a GPU type cannot ask for further resources through its gres") {
  build("gpu_types: {H100: {gres: 'h100:1,nic'}}\n", "{name: H100-A, run: [a]}");
  CHECK(contains(diagnostics.text(), "is not a plain name"));
}

}  // namespace proctor::testing
