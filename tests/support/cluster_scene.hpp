#pragma once

#include <stdexcept>

#include "base/text.hpp"
#include "executor/cluster/cluster_executor.hpp"
#include "schedule/run_loop.hpp"
#include "support/fake_cluster.hpp"
#include "support/fake_evidence.hpp"
#include "support/project.hpp"

namespace proctor::testing {

struct ControllerDied : std::exception {};

// A run on a fake cluster, where a job waits one second in the queue and a test takes one second.
struct ClusterScene : NoEvidence {
  explicit ClusterScene(const Files& files)
      : catalog(load(files)), plan(plan_of(catalog, {{.stage_list = {"*"}}})) {
    ledger.emit(opening_event({.id = 1, .started = clock.wall_time()}, plan));
    cluster.at(3600, [] { throw std::logic_error("the run does not end"); });
  }

  void test_ended(TestRef /*test*/, TestResult& result, bool adopted) override {
    result.fingerprint = adopted ? "" : "fingerprint";
  }

  // Returns each test's outcome. After ControllerDied, another call resumes the run.
  std::string run(const StopSources& stops = {}) {
    ClusterExecutor executor({.plan = plan,
                              .root = "/project",
                              .most_jobs = most_jobs,
                              .cluster = {.config = catalog.config.operator_settings.cluster}},
                             cluster.batch_system(), cluster.spool(), clock);
    executor.start(ledger.record(), "/logs");
    run_to_end(plan, executor, *this, ledger, clock, stops);
    stopped = executor.stop();
    Names outcomes;
    for (const StageRecord& stage : ledger.record().stages) {
      for (const TestRecord& test : stage.tests) {
        outcomes.push_back(test.id + ":" + std::string(to_string(test.result.outcome)));
      }
    }
    return join(outcomes, " ");
  }

  const TestRecord& first_test() const { return ledger.record().test({0, 0}); }
  const Names& notices() const { return ledger.record().notices; }

  Catalog catalog;
  Plan plan;
  FakeClock clock;
  FakeCluster cluster{clock};
  Ledger ledger{{}};
  std::optional<size_t> most_jobs;
  Result<> stopped;
};

inline Files cluster_project(const std::string& tests, const std::string& config = "",
                             const std::string& stage = "") {
  return {.config = config, .stages = "- {name: H100-X, list: plain" + stage + "}", .plain = tests};
}

}  // namespace proctor::testing
