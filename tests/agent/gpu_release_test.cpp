#include "agent/gpu_release.hpp"

#include "support/catch.hpp"
#include "support/fake_clock.hpp"

namespace proctor::testing {
namespace {

// One GPU, whose process and memory go away at the given times.
struct ReleasingGpu {
  Seconds process_until{};
  Seconds memory_until{};
  bool process_runs = false;
  bool answers = true;
  int queries = 0;
  FakeClock clock;
  GpuRelease release{
      {.users = [this](const auto&) -> std::optional<std::vector<GpuUser>> {
         ++queries;
         std::vector<GpuUser> users{{"GPU-other", 7}};
         if (clock.now() < process_until) {
           users.push_back({"GPU-a", 42});
         }
         return answers ? std::optional(users) : std::nullopt;
       },
       .used_memory =
           [this] {
             return std::map<std::string, long long>{{"GPU-a", clock.now() < memory_until ? 900 : 100}};
           },
       .is_running = [this](int) { return process_runs; }},
      clock};

  bool wait(bool check_memory) {
    return release.wait({.gpus = {{"GPU-a", 0}}, .gpu_release = Seconds(30)}, check_memory);
  }
};

}  // namespace

TEST_CASE("a GPU is free once the driver has dropped the test's process") {
  ReleasingGpu gpu{.process_until = Seconds(2), .memory_until = Seconds(5)};
  CHECK(gpu.wait(false));
  CHECK((gpu.clock.now() >= Seconds(2) && gpu.clock.now() < Seconds(3)));
  CHECK(gpu.wait(true));
  CHECK((gpu.clock.now() >= Seconds(5) && gpu.clock.now() < Seconds(6)));
}

TEST_CASE("the wait for a GPU ends at its limit") {
  ReleasingGpu gpu{.process_until = Seconds(100)};
  CHECK_FALSE(gpu.wait(false));
  CHECK((gpu.clock.now() >= Seconds(30) && gpu.clock.now() < Seconds(31)));
}

TEST_CASE("an agent does not wait for a foreign process on its GPU") {
  ReleasingGpu gpu{.process_until = Seconds(100), .process_runs = true};
  CHECK_FALSE(gpu.wait(false));
  CHECK(gpu.clock.now() == Seconds(0));
}

TEST_CASE("an agent stops asking an nvidia-smi that keeps failing") {
  ReleasingGpu gpu{.answers = false};
  CHECK_FALSE(gpu.wait(false));
  CHECK(gpu.wait(false));
  CHECK(gpu.queries == k_most_unanswered_queries);
}

}  // namespace proctor::testing
