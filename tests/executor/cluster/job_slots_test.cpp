// Tests that run side by side on the GPUs of one cluster job.

#include <algorithm>

#include "support/catch.hpp"
#include "support/cluster_scene.hpp"

namespace proctor::testing {
namespace {

// Its job has two GPUs, which the batch system calls 5 and 7. Only the test "wide" needs both.
struct SlotScene : ClusterScene {
  explicit SlotScene(const std::string& tests, const std::string& rule = "gpus: 1")
      : ClusterScene(cluster_project(tests, "resources: [{test: wide, gpus: 2}, {test: '*', " + rule + "}]",
                                     ", gpus: 2")) {
    cluster.gpus = {{"5", "GPU-5", 10240}, {"7", "GPU-7", 10240}};
  }

  const TestRecord& test(size_t index) const { return ledger.record().test({0, index}); }

  const TestRequest& request_for(const std::string& id) {
    for (const AgentRequest& request : cluster.job("job-1").requests) {
      if (const auto* test = std::get_if<TestRequest>(&request); test != nullptr && test->id == id) {
        return *test;
      }
    }
    throw std::logic_error("the first job did not get " + id);
  }
};

TEST_CASE("tests that need fewer GPUs than their job has run side by side, each on its own") {
  SlotScene scene("a\nb\nwide");
  CHECK(scene.run() == "a:passed b:passed wide:passed");
  CHECK(scene.test(0).attempts.at(0).started == scene.test(1).attempts.at(0).started);
  CHECK(scene.request_for("a").command.env.at("CUDA_VISIBLE_DEVICES") == "5");
  CHECK(scene.request_for("b").command.env.at("CUDA_VISIBLE_DEVICES") == "7");
  CHECK(scene.request_for("b").command.env.at("PROCTOR_GPUS") == "1");
  CHECK(!scene.request_for("wide").command.env.contains("CUDA_VISIBLE_DEVICES"));
  CHECK(std::ranges::count(scene.cluster.log, "submit job-2") == 0);
}

TEST_CASE("tests share a job's GPUs by the memory that the job reports") {
  SlotScene scene("a\nb\nc\nd\ne", "gpus: 1, gpu_memory_gib: 4");
  CHECK(scene.run() == "a:passed b:passed c:passed d:passed e:passed");
  CHECK(scene.test(3).attempts.at(0).started == scene.test(0).attempts.at(0).started);
  CHECK(scene.test(4).attempts.at(0).started >= scene.test(0).attempts.at(0).started + Seconds(1));
  CHECK(scene.request_for("a").shares_gpu);
}

TEST_CASE("a job that cannot name its GPUs runs one test at a time on all of them") {
  SlotScene scene("a\nb");
  scene.cluster.gpus.clear();
  CHECK(scene.run() == "a:passed b:passed");
  CHECK(scene.test(1).attempts.at(0).started >= scene.test(0).attempts.at(0).started + Seconds(1));
  CHECK(scene.request_for("a").command.env.at("PROCTOR_GPUS") == "2");
}

TEST_CASE("a failure that awaits confirmation does not hold up the job's other tests") {
  SlotScene scene("a\nb\nc");
  scene.cluster.outcome = [](const auto&, const TestRequest& test) {
    return test.id == "a" ? Outcome::failed : Outcome::passed;
  };
  scene.cluster.at(1.5, [&] { scene.cluster.stalled = true; });
  scene.cluster.at(20, [&] { scene.cluster.stalled = false; });
  CHECK(scene.run() == "a:failed b:passed c:passed");
  CHECK(scene.test(2).attempts.at(0).started < Seconds(3));
}

TEST_CASE("all tests that die with their job run again, even if it ran out of memory") {
  const EndCause cause = GENERATE(EndCause::node_failure, EndCause::out_of_memory);
  SlotScene scene("a\nb");
  scene.cluster.at(1.5, [&] { scene.cluster.kill("job-1", cause, "GONE"); });
  CHECK(scene.run() == "a:passed b:passed");
  CHECK(scene.test(0).attempts.at(0).outcome == Outcome::not_run);
  CHECK(scene.test(1).attempts.at(0).outcome == Outcome::not_run);
}

TEST_CASE("a resumed run takes over every slot, and runs no test twice") {
  const double absence = GENERATE(0.0, 2.0, 20.0);
  SlotScene scene("a\nb\nc");
  scene.cluster.times_by_test["a"] = Seconds(5);
  scene.cluster.at(1.5, [] { throw ControllerDied(); });
  CHECK_THROWS_AS(scene.run(), ControllerDied);
  scene.clock.advance(Seconds(absence));
  CHECK(scene.run() == "a:passed b:passed c:passed");
  CHECK(scene.cluster.log ==
        Names{"submit job-1", "job-1 runs a", "job-1 runs b", "submit job-2", "job-2 runs c"});
}

TEST_CASE("an interrupt cancels every test of a job") {
  SlotScene scene("a\nb\nc");
  scene.cluster.test_time = Seconds(100);
  const auto signal = [&] {
    return scene.clock.now() > Seconds(2) ? std::optional<std::string>("stop") : std::nullopt;
  };
  CHECK(scene.run({signal}) == "a:cancelled b:cancelled c:not_run");
  CHECK(scene.cluster.job("job-1").status.state_text == "COMPLETED");
}

TEST_CASE("a job goes on without a GPU that has died, and its node gets no further job") {
  SlotScene scene("a\nb\nwide");
  const auto is_on_dead_gpu = [](const FakeCluster::Job& job, const TestRequest& test) {
    return job.request.name == "job-1" && std::ranges::count(test.gpus, "GPU-7", &GrantedGpu::uuid) > 0;
  };
  scene.cluster.outcome = [&](const auto& job, const auto& test) {
    return is_on_dead_gpu(job, test) ? Outcome::failed : Outcome::passed;
  };
  scene.cluster.gpu_faults = [&](const auto& job, const auto& test) {
    return std::vector<GpuFault>(is_on_dead_gpu(job, test) ? 1 : 0, {"GPU-7", "it needs a reset"});
  };
  CHECK(scene.run() == "a:passed b:passed wide:passed");
  CHECK(scene.test(1).attempts.size() == 1);
  CHECK(scene.test(1).attempts.at(0).place == "job 101 on n1");
  CHECK(scene.cluster.job("job-2").request.excluded_nodes == std::set<std::string>{"n1"});
  CHECK(scene.ledger.record().retired_gpus.at(0).uuid == "GPU-7");
}

TEST_CASE("a job that starts with a faulty GPU gets no test") {
  SlotScene scene("a");
  scene.cluster.on_submit = [](FakeCluster::Job& job) {
    job.gpu_fault = job.request.name == "job-1" ? "GPU 1 needs a reset" : "";
  };
  CHECK(scene.run() == "a:passed");
  CHECK(scene.cluster.log == Names{"submit job-1", "submit job-2", "job-2 runs a"});
  CHECK(scene.cluster.job("job-2").request.excluded_nodes == std::set<std::string>{"n1"});
  CHECK(scene.notices() ==
        Names{"H100-X: job 101 on n1 has a faulty GPU, so no further job uses n1 (GPU 1 needs a reset)"});
}

}  // namespace
}  // namespace proctor::testing
