#include "server/queue/queue_forecast.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

BotRun estimated_run(std::optional<Seconds> estimate, std::optional<Seconds> started = std::nullopt) {
  BotRun run{.thread = {"r", 1}, .command = "/bot run", .estimate = estimate};
  if (started) {
    run.state = RunState::running;
    run.started = WallTime(std::chrono::duration_cast<WallTime::duration>(*started));
  }
  return run;
}

BotRun run_that_took(int seconds, std::optional<Seconds> estimate, Verdict verdict = Verdict::passed) {
  BotRun run = estimated_run(estimate, Seconds(0));
  run.state = RunState::ended;
  run.begun = true;
  run.verdict = verdict;
  run.ended = WallTime(std::chrono::seconds(seconds));
  return run;
}

TEST_CASE("a waiting run takes the slot that is free first") {
  const auto outlooks =
      forecast_queue({estimated_run(Seconds(500), Seconds(0)), estimated_run(Seconds(50), Seconds(0)),
                      estimated_run(Seconds(600)), estimated_run(Seconds(10))},
                     {}, 2, WallTime(std::chrono::seconds(100)));
  CHECK(outlooks[0].ends_in == Seconds(400));
  CHECK(outlooks[1].ends_in == Seconds(0));
  CHECK(outlooks[2].starts_in == Seconds(0));
  CHECK(outlooks[3].starts_in == Seconds(400));
  CHECK(outlooks[3].ends_in == Seconds(410));
}

TEST_CASE("nothing is promised behind a run of unknown length") {
  const auto outlooks =
      forecast_queue({estimated_run({}, Seconds(0)), estimated_run(Seconds(10))}, {}, 1, {});
  CHECK_FALSE(outlooks[1].starts_in);
  CHECK_FALSE(outlooks[1].ends_in);
}

TEST_CASE("an estimate is scaled by similar runs that went to their end") {
  const std::vector ended{run_that_took(5, Seconds(800), Verdict::failed), run_that_took(30, Seconds(1)),
                          run_that_took(200, Seconds(800))};
  CHECK(expected_duration(estimated_run(Seconds(1000)), ended) == Seconds(250));
  CHECK(expected_duration(estimated_run(Seconds(90'000)), ended) == Seconds(90'000));
  BotRun unplanned = estimated_run({});
  CHECK(expected_duration(unplanned, ended) == Seconds(30));
  unplanned.revision.branch = "release";
  CHECK_FALSE(expected_duration(unplanned, ended));
}

}  // namespace
}  // namespace proctor::testing
