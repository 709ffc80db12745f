// Tests for the parts of the suite that use no GPU, and for the errors that the emulation must detect.
#include <cuda_runtime.h>
#include <nccl.h>
#include <sched.h>

#include <fstream>
#include <latch>
#include <map>

#include "comm/collectives.hpp"
#include "comm/expert_exchange.hpp"
#include "comm/watchdog.hpp"
#include "emulation/launch.hpp"
#include "runtime/host.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/launchers.hpp"

namespace kernels::testing {
namespace {

using Catch::Matchers::StartsWith;
using Ranks = std::vector<int>;

std::string placement_in(const std::map<std::string, std::string>& variables) {
  const auto placement = read_placement(
      [&](const char* name) { return variables.contains(name) ? variables.at(name).c_str() : nullptr; });
  return placement ? std::to_string(placement->rank) + " of " + std::to_string(placement->ranks) +
                         ", local " + std::to_string(placement->local_rank)
                   : "none";
}

bool exchange_id(const std::vector<Rendezvous*>& ranks) {
  bool complete = false;
  for (int round = 0; round < 2; ++round) {
    complete = true;
    for (Rendezvous* rank : ranks) {
      complete = rank->try_exchange_id() && complete;
    }
  }
  return complete;
}

emulation::GridResult run_block(void (*kernel)(const void*)) {
  return emulation::run_grid(1, 64, kernel, nullptr);
}

}  // namespace

TEST_CASE("placement comes from Slurm or Open MPI") {
  CHECK(placement_in({}) == "none");
  CHECK(placement_in({{"SLURM_PROCID", "5"}, {"SLURM_NTASKS", "8"}, {"SLURM_LOCALID", "1"}}) ==
        "5 of 8, local 1");
  CHECK(placement_in({{"SLURM_PROCID", "1"},
                      {"SLURM_NTASKS", "8"},
                      {"SLURM_STEP_NUM_TASKS", "2"},
                      {"SLURM_LOCALID", "0"}}) == "1 of 2, local 0");
  CHECK(placement_in({{"SLURM_PROCID", "0"},
                      {"OMPI_COMM_WORLD_RANK", "3"},
                      {"OMPI_COMM_WORLD_SIZE", "4"},
                      {"OMPI_COMM_WORLD_LOCAL_RANK", "1"}}) == "3 of 4, local 1");
}

TEST_CASE("Proctor's placement comes before any launcher's") {
  CHECK(placement_in({{"PROCTOR_RANK", "9"},
                      {"PROCTOR_WORLD_SIZE", "16"},
                      {"PROCTOR_LOCAL_RANK", "1"},
                      {"OMPI_COMM_WORLD_RANK", "0"},
                      {"SLURM_PROCID", "0"}}) == "9 of 16, local 1");
}

TEST_CASE("placement comes from MPICH, but not from the PMI variables of srun") {
  CHECK(
      placement_in({{"PMI_RANK", "3"}, {"PMI_SIZE", "4"}, {"MPI_LOCALRANKID", "1"}, {"SLURM_PROCID", "0"}}) ==
      "3 of 4, local 1");
  CHECK(placement_in(
            {{"PMI_RANK", "5"}, {"SLURM_PROCID", "5"}, {"SLURM_NTASKS", "8"}, {"SLURM_LOCALID", "1"}}) ==
        "5 of 8, local 1");
}

TEST_CASE("a bad placement names its variable") {
  CHECK_THROWS_WITH(placement_in({{"SLURM_PROCID", "0"}}), "SLURM_NTASKS is not set");
  CHECK_THROWS_WITH(placement_in({{"SLURM_PROCID", "1x"}}), "SLURM_PROCID is '1x'; expected a whole number");
  CHECK_THROWS_WITH(placement_in({{"SLURM_PROCID", "-1"}}), "SLURM_PROCID is '-1'; expected a whole number");
  CHECK_THROWS_WITH(placement_in({{"SLURM_PROCID", "2"}, {"SLURM_NTASKS", "2"}, {"SLURM_LOCALID", "0"}}),
                    "SLURM_PROCID is 2, but SLURM_NTASKS is 2");
}

TEST_CASE("a rank takes its only GPU or the one of its local rank") {
  CHECK(device_for({7, 8, 3}, 1) == 0);
  CHECK(device_for({7, 8, 3}, 4) == 3);
  CHECK_THROWS_WITH(device_for({7, 8, 3}, 2), "rank 7 is task 3 of its node, which shows only 2 GPUs");
}

TEST_CASE("the rendezvous passes any bytes and ignores an earlier run") {
  const ScratchPath scratch;
  Rendezvous old_leader(scratch.path(), {0, 2, 0}, "old");
  Rendezvous old_follower(scratch.path(), {1, 2, 1}, "");
  REQUIRE(exchange_id({&old_leader, &old_follower}));

  const std::string id("\n 1\0\xff\n", 6);
  SECTION("when the follower comes first") {
    Rendezvous follower(scratch.path(), {1, 2, 1}, "");
    CHECK_FALSE(exchange_id({&follower}));
    CHECK(follower.absent() == Ranks{0});
    Rendezvous leader(scratch.path(), {0, 2, 0}, id);
    CHECK(exchange_id({&leader, &follower}));
    CHECK(follower.id() == id);
  }
  SECTION("when the leader comes first") {
    Rendezvous leader(scratch.path(), {0, 2, 0}, id);
    CHECK_FALSE(exchange_id({&leader}));
    CHECK(leader.absent() == Ranks{1});
    Rendezvous follower(scratch.path(), {1, 2, 1}, "");
    CHECK(exchange_id({&leader, &follower}));
    CHECK(follower.id() == id);
  }
}

TEST_CASE("the rendezvous survives garbage and reports a missing folder") {
  const ScratchPath scratch;
  std::ofstream(scratch.path()) << "not\na rendezvous";
  std::ofstream(scratch.path() + ".1") << "12 x";
  Rendezvous leader(scratch.path(), {0, 3, 0}, "id");
  Rendezvous follower(scratch.path(), {2, 3, 2}, "");
  CHECK_FALSE(exchange_id({&follower, &leader}));
  CHECK(follower.absent() == Ranks{1});
  CHECK_THROWS_WITH(
      Rendezvous(scratch.path() + "-missing/id", {0, 2, 0}, "id"),
      "cannot write the rendezvous file " + scratch.path() + "-missing/id.0: No such file or directory");
}

TEST_CASE("a communicator aborts when its ranks disagree") {
  const Buffer<float> first(4);
  const DeviceScope scope(1);
  const Buffer<float> second(5);
  const auto reduce = [&](const RankContext& context) {
    const Buffer<float>& buffer = context.rank == 0 ? first : second;
    all_reduce(context, buffer, buffer);
  };
  Communicator comm(2, watchdog_limit());
  CHECK_THROWS_WITH(comm.run("all_reduce", reduce),
                    "NCCL on rank 0 failed: invalid usage (the ranks' calls do not match)");
  CHECK(is_idle());
}

TEST_CASE("a communicator names the GPUs that are stuck when no rank is missing") {
  const Buffer<float> buffer(4);
  Communicator comm(2, watchdog_limit());
  comm.set_limit(Seconds(0.5));
  const auto unanswered = [&](const RankContext& context) {
    receive(context, 1, buffer.data(), context.rank == 0 ? 4 : 0);
  };
  CHECK_THROWS_WITH(
      comm.run("receive", unanswered),
      "receive did not finish within 0.5 s: every rank arrived, but it is stuck on the GPU of rank 0");
  CHECK(is_idle());
}

TEST_CASE("no rank aborts while another still waits for the missing one") {
  constexpr int k_missing = 1;
  const std::vector<Seconds> limits{Seconds(1), Seconds(0), Seconds(1.5)};
  const ScratchPath scratch;
  const Stopwatch stopwatch;
  std::vector<Seconds> left_after(limits.size());
  std::latch healthy_ranks(2);
  const auto reports = on_rank_threads(3, [&](const Placement& placement) -> std::string {
    const Buffer<float> buffer(4);
    Communicator comm(placement, placement.rank, scratch.path(), watchdog_limit());
    if (placement.rank == k_missing) {
      healthy_ranks.wait();
      return "";
    }
    comm.set_limit(limits[placement.rank]);
    std::string report;
    try {
      comm.run("all_reduce", [&](const RankContext& context) { all_reduce(context, buffer, buffer); });
    } catch (const std::runtime_error& error) {
      report = error.what();
    }
    left_after[placement.rank] = stopwatch.elapsed();
    healthy_ranks.count_down();
    return report;
  });
  CHECK(reports[0] == "all_reduce did not finish within 1 s: rank 1 never arrived");
  CHECK(reports[2] == "all_reduce did not finish within 1.5 s: rank 1 never arrived");
  CHECK(left_after[0].count() >= limits[2].count());
}

TEST_CASE("an expert that does not exist is refused") {
  Communicator comm(2, watchdog_limit());
  CHECK_THROWS_WITH(ExpertExchange(comm, {4, 1, 8}, {{0, 3}, {4}}), "a token chose expert 4 of 4");
}

// This test is hidden because it ends the process. ctest runs it alone and expects the failure.
TEST_CASE("blocked_call", "[.]") {
  const Watchdog watchdog("the call", Seconds(0.05), Seconds(0.05), [] { return "rank 3 never arrived"; });
  std::this_thread::sleep_for(Seconds(30));
  FAIL("the process should have been ended");
}

TEST_CASE("every architecture after a feature's first has it") {
  for (const int architecture : {100, 103, 110, 120, 121, 130}) {
    CHECK_FALSE(why_unsupported(Feature::Fp8, architecture).has_value());
    CHECK_FALSE(why_unsupported(Feature::Nvfp4, architecture).has_value());
  }
  CHECK_FALSE(why_unsupported(Feature::Fp8, 89).has_value());
  CHECK(why_unsupported(Feature::Fp8, 87).has_value());
  CHECK(why_unsupported(Feature::Nvfp4, 90).value_or("") ==
        "NVFP4 instructions need sm_100 or later; this device is sm_90");
}

TEST_CASE("a thread that was bound to one core gets the others back") {
  cpu_set_t before;
  cpu_set_t one;
  cpu_set_t after;
  REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(is_bound_to_one_core());
  unbind_from_cores();
  REQUIRE(sched_getaffinity(0, sizeof after, &after) == 0);
  CHECK(CPU_COUNT(&after) >= CPU_COUNT(&before));
}

TEST_CASE("the emulated NCCL refuses an empty group, and a second message for a peer") {
  ncclGroupStart();
  CHECK(ncclGroupEnd() == ncclInvalidUsage);

  const Buffer<float> buffer(4);
  Communicator comm(2, watchdog_limit());
  const auto send_twice = [&](const RankContext& context) {
    send(context, 1, buffer.data(), 1);
    send(context, 1, buffer.data(), 3);
  };
  CHECK_THROWS_WITH(comm.run("send", send_twice),
                    StartsWith("ncclSend failed: invalid usage (several messages"));
}

TEST_CASE("a communicator keeps the current device when it finishes or aborts") {
  Communicator(3, watchdog_limit()).finish();
  CHECK(current_device() == 0);
  { const Communicator aborted(3, watchdog_limit()); }
  CHECK(current_device() == 0);
}

TEST_CASE("a metric line holds the name, a finite value and the unit") {
  CHECK(metric_line("memory.device_copy", 2510.25, "GB/s") ==
        "proctor-metric: memory.device_copy 2510.250000 GB/s");
  CHECK(metric_line("ratio", 0.5, "") == "proctor-metric: ratio 0.500000");
  CHECK_THROWS_WITH(metric_line("speed", INFINITY, "GB/s"), "metric speed is not finite");
}

TEST_CASE("a comparison fails on a NaN or a missing element") {
  using Floats = std::vector<float>;
  const std::vector<reference::Expected> expected{{1, 0.25}, {2, 0.25}};
  CHECK_MATCHES(Floats({1.25F, 2}), expected);
  CHECK(reference::mismatches(Floats{1, 2.5F}, expected) ==
        "1 of 2 wrong; element 1 is 2.5, expected 2 within 0.25");
  CHECK_THAT(reference::mismatches(Floats{NAN, NAN}, expected), StartsWith("2 of 2 wrong; element 0 is"));
  CHECK(reference::mismatches(Floats{1}, expected) == "1 elements, expected 2");
}

TEST_CASE("the emulation reports divergent barriers and shuffles") {
  const auto barrier_in_one_warp = [](const void*) {
    if (threadIdx.x < 32) {
      __syncthreads();
    }
  };
  const auto shuffle_without_one_lane = [](const void*) {
    if (threadIdx.x != 40) {
      __shfl_xor_sync(~0U, 1, 1);
    }
  };
  CHECK(run_block(barrier_in_one_warp) == emulation::GridResult::Diverged);
  CHECK(run_block(shuffle_without_one_lane) == emulation::GridResult::Diverged);
  CHECK(run_block([](const void*) { __syncthreads(); }) == emulation::GridResult::Finished);
}

TEST_CASE("the emulation refuses the launches that a GPU would") {
  const auto launch_error = [](unsigned blocks, unsigned threads, float* pointer) {
    emulation::launch(
        +[](float*) {}, blocks, threads, pointer);
    return cudaGetLastError();
  };
  float on_host = 0;
  const Buffer<float> on_device_0(1);
  CHECK(launch_error(1, 32, on_device_0.data()) == cudaSuccess);
  CHECK(launch_error(0, 32, nullptr) == cudaErrorInvalidConfiguration);
  CHECK(launch_error(1, 1025, nullptr) == cudaErrorInvalidConfiguration);
  CHECK(launch_error(1, 32, &on_host) == cudaErrorIllegalAddress);
  const DeviceScope scope(1);
  CHECK(launch_error(1, 32, on_device_0.data()) == cudaErrorIllegalAddress);
}

}  // namespace kernels::testing
