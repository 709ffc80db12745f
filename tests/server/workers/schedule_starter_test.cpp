#include "server/workers/schedule_starter.hpp"

#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

// The clock starts at midnight.
struct ScheduleServer : ServerFixture {
  ScheduleServer() {
    forge.tip = commit('c');
    repository().schedules = {{.name = "nightly"}};
    set_cron("0 2 * * *");
    tick_after(std::chrono::hours(0));
  }

  Schedule& schedule() { return repository().schedules.front(); }
  void set_cron(const std::string& text) {
    schedule().cron_text = text;
    schedule().cron = Cron::parse(text).value();
  }
  // Each tick has a new starter, as after a restart. Returns how many runs there have been.
  RunId tick_after(Seconds time) {
    clock.advance(time);
    ScheduleStarter(bot).queue_due_runs();
    process();
    return store.last_run_id();
  }
};

}  // namespace

TEST_CASE_METHOD(ScheduleServer, "a schedule runs once at its time, and sets only its own status") {
  CHECK(tick_after(std::chrono::minutes(119)) == 0);
  CHECK(tick_after(std::chrono::minutes(1)) == 1);
  CHECK((run(1).revision.commit == commit('c') && run(1).request.value().disable_reuse));
  finish_run(1, Verdict::passed);
  CHECK(tick_after(Seconds(0)) == 1);
  REQUIRE_FALSE(forge.statuses.empty());
  for (const CommitStatus& status : forge.statuses) {
    CHECK(status.context == "proctor/schedule/nightly");
  }
  CHECK(forge.statuses.back().state == CommitState::success);
}

TEST_CASE_METHOD(ScheduleServer, "a scheduled run does not take a commit's status from its post-merge run") {
  store.receive(BranchPushed{{"acme/engine"}, "main", commit('c'), "writer"});
  process();
  REQUIRE(tick_after(std::chrono::hours(2)) == 2);
  finish_run(1, Verdict::failed);
  CHECK(store.last_state("acme/engine", commit('c')) == CommitState::failure);
  finish_run(2, Verdict::passed);
  CHECK(store.last_state("acme/engine", commit('c')) == CommitState::failure);
}

TEST_CASE_METHOD(ScheduleServer, "all the times that a downtime has missed give one run") {
  CHECK(tick_after(std::chrono::days(5)) == 1);
  finish_run(1, Verdict::passed);
  CHECK(tick_after(std::chrono::hours(1)) == 1);
  CHECK(tick_after(std::chrono::hours(1)) == 2);
}

TEST_CASE_METHOD(ScheduleServer,
                 "a schedule skips a time while its run is open, but keeps one that it missed") {
  const bool was_down = GENERATE(false, true);
  CHECK(tick_after(std::chrono::hours(2)) == 1);
  CHECK(tick_after(std::chrono::hours(was_down ? 30 : 24)) == 1);
  finish_run(1, Verdict::passed);
  CHECK(tick_after(std::chrono::hours(1)) == (was_down ? 2 : 1));
}

TEST_CASE_METHOD(ScheduleServer, "a changed expression has missed nothing") {
  set_cron("0 1 * * *");
  CHECK(tick_after(std::chrono::hours(3)) == 0);
  CHECK(tick_after(std::chrono::hours(22)) == 1);
}

TEST_CASE_METHOD(ScheduleServer, "a schedule waits through an outage, and asks again once a minute") {
  forge.errors["default_branch"] = {"down", 502, true};
  ScheduleStarter starter(bot);
  clock.advance(std::chrono::hours(2));
  starter.queue_due_runs();
  forge.errors.clear();
  starter.queue_due_runs();
  CHECK(open_run_ids().empty());
  clock.advance(std::chrono::minutes(1));
  starter.queue_due_runs();
  CHECK(open_run_ids().size() == 1);
}

TEST_CASE_METHOD(ScheduleServer,
                 "a schedule tests the tip of its branch, and skips a time without that branch") {
  schedule().branch = "release/1";
  CHECK(tick_after(std::chrono::hours(2)) == 0);
  sources.branches = {{"release/1", commit('d')}};
  CHECK(tick_after(std::chrono::hours(12)) == 0);
  CHECK(tick_after(std::chrono::hours(12)) == 1);
  CHECK((run(1).revision.branch == "release/1" && run(1).revision.commit == commit('d')));
}

}  // namespace proctor::testing
