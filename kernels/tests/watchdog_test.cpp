// Each test injects a fault. It passes if the other ranks fail in time, name the faulty rank, and abort.
#include "comm/watchdog.hpp"

#include "comm/collectives.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/launchers.hpp"

namespace kernels::testing {
namespace {

constexpr std::size_t k_count = 1024;

int limit_in_seconds() {
  return test_size(10, 1);
}

Seconds limit() {
  return Seconds(limit_in_seconds());
}

std::string timeout_message(const std::string& operation, const std::string& cause) {
  return operation + " did not finish within " + std::to_string(limit_in_seconds()) + " s: " + cause;
}

std::vector<Buffer<float>> buffer_on_each_device(int devices) {
  std::vector<Buffer<float>> buffers;
  for (int device = 0; device < devices; ++device) {
    const DeviceScope scope(device);
    buffers.emplace_back(std::vector<float>(k_count));
  }
  return buffers;
}

// An abort ends the collective that is stuck on the GPU. Without an abort, the GPU would never become idle.
bool becomes_idle(int device) {
  const DeviceScope scope(device);
  return poll_until(is_idle, 5 * limit(), Seconds(0.001));
}

// Returns the message that `attempt` throws, followed by the elapsed time if it threw too early or too late.
std::string failure_of(const std::function<void()>& attempt) {
  const Stopwatch stopwatch;
  try {
    attempt();
  } catch (const std::runtime_error& error) {
    const Seconds elapsed = stopwatch.elapsed();
    const bool in_time = elapsed >= limit() && elapsed < 5 * limit();
    return error.what() + (in_time ? "" : ", but after " + std::to_string(elapsed.count()) + " s");
  }
  return "no failure";
}

void check_healthy_ranks_report(const std::vector<std::string>& reports, int faulty_rank,
                                const std::string& expected) {
  for (int rank = 0; rank < std::ssize(reports); ++rank) {
    CAPTURE(rank, faulty_rank);
    CHECK(reports[rank] == (rank == faulty_rank ? "" : expected));
  }
}

// Runs one thread for each rank. After one good all-reduce, rank 1 calls `inject_fault` instead of the
// second.
void check_stuck_all_reduce(const std::function<void(Communicator&)>& inject_fault,
                            const std::string& cause) {
  constexpr int k_faulty_rank = 1;
  const int ranks = require_several_gpus();
  const std::vector<Buffer<float>> buffers = buffer_on_each_device(ranks);
  const auto reduce = [&](const RankContext& context) {
    all_reduce(context, buffers[context.rank], buffers[context.rank]);
  };
  const ScratchPath scratch;
  const auto reports = on_rank_threads(ranks, [&](const Placement& placement) -> std::string {
    Communicator comm(placement, placement.rank, scratch.path(), watchdog_limit());
    comm.run("all_reduce", reduce);
    if (placement.rank == k_faulty_rank) {
      inject_fault(comm);
      // If this rank left sooner, the others might see a network error instead of a hang.
      std::this_thread::sleep_for(1.5 * limit());
      return "";
    }
    comm.set_limit(limit());
    const std::string failure = failure_of([&] { comm.run("all_reduce", reduce); });
    return becomes_idle(placement.rank) ? failure : "the collective was not aborted";
  });
  check_healthy_ranks_report(reports, k_faulty_rank, timeout_message("all_reduce", cause));
}

}  // namespace

TEST_CASE("watchdog_planted_missing_rank_is_named", "[multi_gpu]") {
  const int ranks = require_several_gpus();
  const ScratchPath scratch;  // the second iteration finds the missing rank's status file from the first
  for (const int missing : {0, ranks - 1}) {
    const auto reports = on_rank_threads(ranks, [&](const Placement& placement) {
      const auto join = [&] { const Communicator comm(placement, placement.rank, scratch.path(), limit()); };
      return placement.rank == missing ? "" : failure_of(join);
    });
    check_healthy_ranks_report(
        reports, missing,
        timeout_message("the rendezvous", "rank " + std::to_string(missing) + " never arrived"));
  }
}

TEST_CASE("watchdog_aborts_all_reduce_that_a_rank_skips", "[multi_gpu]") {
  check_stuck_all_reduce([](Communicator&) {}, "rank 1 never arrived");
}

TEST_CASE("watchdog_aborts_all_reduce_that_a_rank_abandons", "[multi_gpu]") {
  check_stuck_all_reduce([](Communicator& comm) { comm.run("all_reduce", [](const RankContext&) {}); },
                         "rank 1 arrived, then fell silent");
}

TEST_CASE("watchdog_names_a_stalled_gpu", "[multi_gpu]") {
  const int ranks = require_several_gpus();
  const int stalled = ranks - 1;
  const std::vector<Buffer<float>> buffers = buffer_on_each_device(ranks);
  const auto reduce = [&](const RankContext& context) {
    all_reduce(context, buffers[context.rank], buffers[context.rank]);
  };
  Communicator comm(ranks, watchdog_limit());
  comm.set_limit(limit());
  select_device(stalled);
  block_stream([](void*) { std::this_thread::sleep_for(2 * limit()); }, nullptr);

  CHECK(failure_of([&] { comm.run("all_reduce", reduce); }) ==
        timeout_message("all_reduce", "rank " + std::to_string(stalled) +
                                          " never arrived: earlier GPU work is still running"));
  CHECK_THROWS_WITH(comm.run("all_reduce", reduce),
                    "all_reduce was called on a communicator that has finished or failed");
  CHECK(becomes_idle(stalled));
}

}  // namespace kernels::testing
