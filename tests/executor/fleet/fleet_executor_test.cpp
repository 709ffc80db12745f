#include "executor/fleet/fleet_executor.hpp"

#include "executor/fleet/routing.hpp"
#include "support/catch.hpp"
#include "support/cluster_scene.hpp"

namespace proctor::testing {
namespace {

// A run on two fake clusters. `cluster` is the first, with H100s. `second` has H100s and A10s.
struct FleetScene : ClusterScene {
  explicit FleetScene(const std::string& stages = "- {name: H100-X, list: plain}")
      : ClusterScene({.config = R"(
slurm: {poll_s: 1, patience_s: 60}
clusters:
- {name: near, kind: slurm, gpu_types: [H100], spill_after_s: 10}
- {name: far, kind: slurm, gpu_types: [H100, A10]}
)",
                      .stages = stages,
                      .plain = "a\nb\n"}) {
    clock.on_advance = [this, first = clock.on_advance] {
      second_clock.advance(clock.now() - second_clock.now());
      first();
    };
  }

  // Returns each test's outcome, and the place of its last attempt.
  Names run_fleet() {
    const Config& config = catalog.config;
    std::vector<FleetMember> members;
    for (FakeCluster* fake : {&cluster, &second}) {
      const ClusterSpec& spec = config.operator_settings.clusters[members.size()];
      members.push_back({spec, std::make_unique<ClusterExecutor>(
                                   ClusterRun{.plan = plan, .root = "/project", .cluster = spec},
                                   fake->batch_system(), fake->spool(), clock)});
    }
    if (!first_failure.empty()) {
      members.front().executor = fail(ErrorKind::unavailable, first_failure);
    }
    const auto route = [&](const StageDefinition& stage) {
      return route_among(config.operator_settings.clusters, config.project.gpu_types, stage,
                         [](const ClusterSpec&) { return std::nullopt; });
    };
    FleetExecutor executor(plan, std::move(members), route, "/journals", clock);
    executor.start(ledger.record(), "/logs");
    verdict = run_to_end(plan, executor, *this, ledger, clock, {}).verdict;
    stopped = executor.stop();
    Names results;
    for (const StageRecord& stage : ledger.record().stages) {
      for (const TestRecord& test : stage.tests) {
        results.push_back(std::string(to_string(test.result.outcome)) + ": " +
                          (test.attempts.empty() ? test.result.reason : test.attempts.back().place));
      }
    }
    return results;
  }

  bool has_notice(const std::string& text) const { return std::ranges::count(notices(), text) == 1; }

  FakeClock second_clock;
  FakeCluster second{second_clock};
  std::string first_failure;
  Verdict verdict = Verdict::running;
};

const std::string k_passed_near = "passed: near job 101 on n1";
const std::string k_passed_far = "passed: far job 101 on n1";

Route route_of_stage(const std::string& stage) {
  const Catalog catalog = load({.config = R"(
clusters:
- {name: lab, kind: local, gpu_types: [CPU, DGX_H100]}
- {name: hpc, kind: slurm, gpu_types: [h100, CPU]}
)",
                                .stages = "- {name: X, run: [a], " + stage + "}"});
  const StageDefinition& definition = catalog.definitions.at(0);
  return route_among(catalog.config.operator_settings.clusters, catalog.config.project.gpu_types, definition,
                     [&](const ClusterSpec&) {
                       return definition.nodes > 1 ? std::optional<std::string>("too large") : std::nullopt;
                     });
}

}  // namespace

TEST_CASE("a stage may go to the clusters that have its GPU type") {
  CHECK(route_of_stage("gpu: CPU").clusters == Names{"lab", "hpc"});
  CHECK(route_of_stage("gpu: H100").clusters == Names{"lab", "hpc"});
  CHECK(route_of_stage("gpu: '*'").clusters == Names{"lab", "hpc"});
  CHECK(route_of_stage("gpu: H100_PCIe").clusters == Names{"hpc"});
  CHECK(route_of_stage("gpu: CPU, image: 'ci:1'").clusters == Names{"hpc"});
  CHECK(route_of_stage("gpu: A10").refusal == "no cluster has A10; add it to the gpu_types of one");
  CHECK(route_of_stage("gpu: CPU, nodes: 2").refusal ==
        "no cluster can run it (lab: too large; hpc: too large)");
}

TEST_CASE("each stage goes to its first cluster, and one that no cluster serves makes the run incomplete") {
  FleetScene scene("- {name: H100-X, list: plain}\n- {name: A10-X, run: [a]}\n- {name: B200-X, run: [a]}");
  scene.cluster.test_time = Seconds(100);
  CHECK(scene.run_fleet() == Names{k_passed_near, k_passed_near, k_passed_far,
                                   "not_run: no cluster has B200; add it to the gpu_types of one"});
  CHECK(std::ranges::count(scene.second.log, "submit job-2") == 0);
  CHECK(scene.verdict == Verdict::incomplete);
}

TEST_CASE("work spills over from a full cluster, whose job is then withdrawn") {
  FleetScene scene;
  scene.cluster.on_submit = [](FakeCluster::Job& job) { job.starts_at = Seconds(1000); };
  scene.second.on_submit = [&](FakeCluster::Job&) { CHECK(scene.clock.now() >= Seconds(10)); };
  CHECK(scene.run_fleet() == Names{k_passed_far, k_passed_far});
  CHECK(scene.cluster.log == Names{"submit job-1", "cancel 101"});
  CHECK(scene.has_notice("H100-X: near is full, so far is asked too"));
  CHECK((scene.stopped && scene.verdict == Verdict::passed && scene.clock.now() < Seconds(20)));
}

TEST_CASE("a job that was asked for as a second choice is withdrawn once the first cluster has started one") {
  FleetScene scene;
  scene.cluster.test_time = Seconds(100);
  scene.cluster.on_submit = [](FakeCluster::Job& job) { job.starts_at = Seconds(20); };
  scene.second.on_submit = [](FakeCluster::Job& job) { job.starts_at = Seconds(40); };
  CHECK(scene.run_fleet() == Names{k_passed_near, k_passed_near});
  CHECK(scene.second.log == Names{"submit job-1", "cancel 101"});
}

TEST_CASE("work leaves a cluster that is down at once") {
  FleetScene scene;
  SECTION("it does not answer") {
    scene.cluster.down = true;
  }
  SECTION("it has no executor") {
    scene.first_failure = "no agent";
  }
  CHECK(scene.run_fleet() == Names{k_passed_far, k_passed_far});
  CHECK(scene.clock.now() < Seconds(10));
}

TEST_CASE("a test that a cluster loses when it goes down runs on the next") {
  FleetScene scene;
  scene.cluster.test_time = Seconds(1000);
  scene.cluster.at(3, [&] { scene.cluster.down = true; });
  CHECK(scene.run_fleet().front().starts_with("passed: far"));
  CHECK(scene.verdict == Verdict::passed);
}

TEST_CASE("when every cluster gives up, the tests have the reason of each") {
  FleetScene scene;
  scene.cluster.refusal = "no such account";
  scene.second.refusal = "over quota";
  const std::string result = scene.run_fleet().front();
  CHECK((result.starts_with("not_run: near: ") && contains(result, "no such account")));
  CHECK((contains(result, "; far: ") && contains(result, "over quota")));
}

TEST_CASE("a resumed run takes over the jobs of every cluster") {
  FleetScene scene("- {name: H100-X, run: [a]}\n- {name: A10-X, run: [b]}");
  scene.cluster.at(1.5, [] { throw ControllerDied(); });
  CHECK_THROWS_AS(scene.run_fleet(), ControllerDied);
  CHECK(scene.run_fleet() == Names{k_passed_near, k_passed_far});
  CHECK((scene.cluster.log.size() == 2 && scene.second.log.size() == 2));
}

}  // namespace proctor::testing
