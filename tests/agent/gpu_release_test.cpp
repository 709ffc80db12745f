#include "agent/gpu_release.hpp"

#include "gpu/nvidia_smi.hpp"
#include "support/catch.hpp"
#include "support/fake_clock.hpp"

namespace proctor::testing {
namespace {

constexpr GpuRelease::Ending k_crash{.outcome = Outcome::failed, .was_abrupt = true};

// One GPU, whose process and memory go away at the given times.
struct ReleasingGpu {
  Seconds process_until{};
  Seconds memory_until{};
  bool process_runs = false;
  std::optional<GpuFault> fault;
  std::optional<Seconds> hangs_for;
  int failures = 0;  // before it answers
  int queries = 0;
  TestRequest request{.gpus = {{"GPU-a", 0}}, .gpu_release = Seconds(30)};
  FakeClock clock;
  GpuRelease release{[this](const auto&) { return sample(); }, clock};

  GpuSample sample() {
    if (++queries <= failures) {
      return {.answer = GpuSample::Answer::failed, .error = "no driver"};
    }
    if (hangs_for) {
      clock.sleep(*hangs_for);
      return {.answer = GpuSample::Answer::timed_out, .error = "stuck", .finished = *hangs_for};
    }
    GpuSample sample{.gpus = {{{.uuid = "GPU-a"}, fault, clock.now() < memory_until ? 900 : 100}},
                     .users = {{"GPU-other", 7}}};
    if (clock.now() < process_until) {
      sample.users.push_back({"GPU-a", 42, "test", 800, std::vector<int>(process_runs ? 1 : 0, 42)});
    }
    return sample;
  }

  GpuCheck check(const GpuRelease::Ending& ending = k_crash) { return release.check(request, ending); }
};

}  // namespace

TEST_CASE("a GPU is free once the driver has dropped the test's process and its memory") {
  ReleasingGpu gpu{.process_until = Seconds(2)};
  CHECK(gpu.check().free);
  CHECK((gpu.clock.now() >= Seconds(2) && gpu.clock.now() < Seconds(3)));
  gpu.memory_until = Seconds(5);
  CHECK(gpu.check().free);
  CHECK((gpu.clock.now() >= Seconds(5) && gpu.clock.now() < Seconds(6)));
}

TEST_CASE("the wait for a GPU ends at its limit") {
  ReleasingGpu gpu{.process_until = Seconds(100)};
  CHECK_FALSE(gpu.check().free);
  CHECK((gpu.clock.now() >= Seconds(30) && gpu.clock.now() < Seconds(31)));
}

TEST_CASE("an agent does not wait for a foreign process on its GPU") {
  ReleasingGpu gpu{.process_until = Seconds(100), .process_runs = true};
  CHECK_FALSE(gpu.check().free);
  CHECK(gpu.clock.now() == Seconds(0));
}

TEST_CASE("a test that shares its GPU does not wait for memory") {
  ReleasingGpu gpu{.memory_until = Seconds(100)};
  gpu.request.shares_gpu = true;
  CHECK_FALSE(gpu.check().free);
  CHECK((gpu.queries == 1 && gpu.clock.now() == Seconds(0)));
}

TEST_CASE("a GPU's health is checked after any failure and a process's first skip, but not after a pass") {
  ReleasingGpu gpu{.memory_until = Seconds(100), .fault = GpuFault{"GPU-a", "it needs a reset"}};
  const auto finds_fault = [&](Outcome outcome, bool worker_ended) {
    return !gpu.check({outcome, worker_ended}).faults.empty();
  };
  CHECK_FALSE(finds_fault(Outcome::passed, true));
  CHECK(gpu.queries == 0);
  CHECK(finds_fault(Outcome::failed, false));
  CHECK(finds_fault(Outcome::timeout, true));
  CHECK(finds_fault(Outcome::skipped, false));
  CHECK_FALSE(finds_fault(Outcome::skipped, true));
  CHECK(finds_fault(Outcome::skipped, true));
  gpu.request.verify_gpus = true;
  CHECK(finds_fault(Outcome::passed, true));
  CHECK(gpu.check().faults.at(0).reason == "it needs a reset");
  CHECK(gpu.clock.now() == Seconds(0));
}

TEST_CASE("an nvidia-smi that keeps failing is a fault of the GPU") {
  CHECK(ReleasingGpu{.failures = k_most_unanswered_queries - 1}.check().faults.empty());
  CHECK(ReleasingGpu{.failures = k_most_unanswered_queries}.check().faults.at(0).reason == "no driver");
}

TEST_CASE("an nvidia-smi that hangs twice is a fault of the GPU, but one that is cancelled is not") {
  ReleasingGpu stuck{.hangs_for = k_query_timeout};
  CHECK(stuck.check().faults.at(0).reason == "stuck");
  CHECK(stuck.queries == 2);
  const GpuCheck cancelled = ReleasingGpu{.hangs_for = Seconds(1)}.check();
  CHECK((cancelled.faults.empty() && !cancelled.free));
}

}  // namespace proctor::testing
