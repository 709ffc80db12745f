// Each test plants a fault and passes if the other ranks fail in time, blame the right rank, and abort.
#include "comm/watchdog.hpp"

#include "comm/collectives.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/launchers.hpp"

namespace kernels::testing {
namespace {

constexpr std::size_t k_count = 1024;

int limit_in_seconds() {
  return sized(10, 1);
}

Seconds limit() {
  return Seconds(limit_in_seconds());
}

std::string timeout_message(const std::string& operation, const std::string& blame) {
  return operation + " did not finish within " + std::to_string(limit_in_seconds()) + " s: " + blame;
}

std::vector<Buffer<float>> buffer_on_each_device(int devices) {
  std::vector<Buffer<float>> buffers;
  for (int device = 0; device < devices; ++device) {
    const DeviceScope scope(device);
    buffers.emplace_back(std::vector<float>(k_count));
  }
  return buffers;
}

// An abort ends the collective that was stuck on the GPU; without one it would wait there for ever.
bool becomes_idle(int device) {
  const DeviceScope scope(device);
  return poll_until(is_idle, 5 * limit(), Seconds(0.001));
}

// What `attempt` throws, and any complaint about when it did.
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

void check_survivors_report(const std::vector<std::string>& reports, int culprit,
                            const std::string& expected) {
  for (int rank = 0; rank < std::ssize(reports); ++rank) {
    CAPTURE(rank, culprit);
    CHECK(reports[rank] == (rank == culprit ? "" : expected));
  }
}

// A thread for each rank. After one good all-reduce, rank 1 does `misbehave` in place of the second.
void check_stuck_all_reduce(const std::function<void(Team&)>& misbehave, const std::string& blame) {
  constexpr int k_culprit = 1;
  const int ranks = require_several_gpus();
  const std::vector<Buffer<float>> buffers = buffer_on_each_device(ranks);
  const auto reduce = [&](const Member& member) {
    all_reduce(member, buffers[member.rank], buffers[member.rank]);
  };
  const ScratchPath scratch;
  const auto reports = on_rank_threads(ranks, [&](const Placement& placement) -> std::string {
    Team team(placement, placement.rank, scratch.path(), watchdog_limit());
    team.run("all_reduce", reduce);
    if (placement.rank == k_culprit) {
      misbehave(team);
      // Leaving any sooner could reach the others as a network error instead of a hang.
      std::this_thread::sleep_for(1.5 * limit());
      return "";
    }
    team.set_limit(limit());
    const std::string failure = failure_of([&] { team.run("all_reduce", reduce); });
    return becomes_idle(placement.rank) ? failure : "the collective was not aborted";
  });
  check_survivors_report(reports, k_culprit, timeout_message("all_reduce", blame));
}

}  // namespace

TEST_CASE("watchdog_planted_missing_rank_is_named", "[multi_gpu]") {
  const int ranks = require_several_gpus();
  const ScratchPath scratch;  // the second round finds the missing rank's card from the first
  for (const int missing : {0, ranks - 1}) {
    const auto reports = on_rank_threads(ranks, [&](const Placement& placement) {
      const auto join = [&] { const Team team(placement, placement.rank, scratch.path(), limit()); };
      return placement.rank == missing ? "" : failure_of(join);
    });
    check_survivors_report(
        reports, missing,
        timeout_message("the rendezvous", "rank " + std::to_string(missing) + " never arrived"));
  }
}

TEST_CASE("watchdog_aborts_all_reduce_that_a_rank_skips", "[multi_gpu]") {
  check_stuck_all_reduce([](Team&) {}, "rank 1 never arrived");
}

TEST_CASE("watchdog_aborts_all_reduce_that_a_rank_abandons", "[multi_gpu]") {
  check_stuck_all_reduce([](Team& team) { team.run("all_reduce", [](const Member&) {}); },
                         "rank 1 arrived, then fell silent");
}

TEST_CASE("watchdog_names_a_stalled_gpu", "[multi_gpu]") {
  const int ranks = require_several_gpus();
  const int stalled = ranks - 1;
  const std::vector<Buffer<float>> buffers = buffer_on_each_device(ranks);
  const auto reduce = [&](const Member& member) {
    all_reduce(member, buffers[member.rank], buffers[member.rank]);
  };
  Team team(ranks, watchdog_limit());
  team.set_limit(limit());
  select_device(stalled);
  hold_stream([](void*) { std::this_thread::sleep_for(2 * limit()); }, nullptr);

  CHECK(failure_of([&] { team.run("all_reduce", reduce); }) ==
        timeout_message("all_reduce", "rank " + std::to_string(stalled) +
                                          " never arrived: earlier GPU work is still running"));
  CHECK_THROWS_WITH(team.run("all_reduce", reduce),
                    "all_reduce was asked of a team that has finished or failed");
  CHECK(becomes_idle(stalled));
}

}  // namespace kernels::testing
