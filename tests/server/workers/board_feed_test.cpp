#include "server/workers/board_feed.hpp"

#include "server/queue/run_totals.hpp"
#include "server/state/run_digest.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

RunRecord run_of_two_shards() {
  RunRecord record;
  record.apply(RunStarted{{.id = 7, .gpus = {"H100", "H100"}, .gpu_indices = {2, 5}},
                          {{.name = "X-1", .group = "X", .gpus = 2, .tests = {"a"}},
                           {.name = "X-2", .group = "X", .gpus = 2, .tests = {"b"}}}});
  return record;
}

}  // namespace

TEST_CASE("the shards of a stage have passed only if each has") {
  const auto verdict_after = [](const std::vector<Event>& events) {
    RunRecord record = run_of_two_shards();
    for (const Event& event : events) {
      record.apply(event);
    }
    return digest_run(record).stages.at(0).verdict;
  };
  const StageFinished first{0, Verdict::passed};
  CHECK(verdict_after({first}) == Verdict::running);
  CHECK(verdict_after({first, StageFinished{1, Verdict::passed}}) == Verdict::passed);
  CHECK(verdict_after({first, StageFinished{1, Verdict::not_run}}) == Verdict::incomplete);
  CHECK(verdict_after({first, TestFinished{{1, 0}, {Outcome::timeout}}}) == Verdict::failed);
}

TEST_CASE_METHOD(ServerFixture,
                 "a run counts its GPU time and its faults once, and leaves only its retired GPUs") {
  RunRecord record = run_of_two_shards();
  BoardFeed feed(store, clock, false);
  const auto happen = [&](const Event& event) {
    record.apply(event);
    feed.on_event(event, record);
    clock.advance(Seconds(1));
    feed.on_tick(record);
  };
  happen(AttemptStarted{.test = {1, 0}, .number = 1, .gpus = {1}, .place = "job 3 on n1"});
  const RunningTest running = store.boards().digest(7).value().running.at(0);
  CHECK(running.test == "b");
  CHECK(running.place == "job 3 on n1");
  CHECK(running.gpus == std::vector{5});

  happen(AttemptFinished{{1, 0}, {.number = 1, .outcome = Outcome::not_run, .duration = Seconds(3)}});
  happen(GpusRetired{{{.index = 5, .reason = "it is lost"}}});
  happen(RunFinished{});
  Totals totals = store.boards().totals();
  CHECK(totals[k_gpu_time_total] == 6000);
  CHECK(totals[total_of(InfrastructureFault::lost_attempt)] == 1);
  CHECK(totals[total_of(InfrastructureFault::retired_gpu)] == 1);
  CHECK(store.boards().digest(7).value().stages.empty());
  CHECK(store.boards().runs_with_retired_gpus({}, 9) == std::vector<RunId>{7});
}

TEST_CASE_METHOD(ServerFixture, "a run's wait counts at its first start alone") {
  say("/bot run");
  clock.advance(Seconds(30));
  start_run(1);
  BotRun interrupted = run(1);
  bot.queue().requeue(interrupted, nullptr);
  start_run(store.last_run_id());
  Totals totals = store.boards().totals();
  CHECK(totals[k_waits_total] == 1);
  CHECK(totals[total_of_waits_within(10)] == 0);
  CHECK(totals[total_of_waits_within(60)] == 1);
}

}  // namespace proctor::testing
