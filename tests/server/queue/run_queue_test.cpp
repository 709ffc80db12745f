#include "server/queue/run_queue.hpp"
#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {

TEST_CASE_METHOD(ServerFixture,
                 "a full run's verdict becomes the commit status, and its one comment is edited") {
  RunId id = 0;
  for (const auto& [verdict, state] : {std::pair{Verdict::incomplete, "error"},
                                       {Verdict::failed, "failure"},
                                       {Verdict::passed, "success"}}) {
    say("/bot run");
    start_run(++id);
    CHECK(head_state() == "pending");
    finish_run(id, verdict);
    CHECK(head_state() == state);
  }
  CHECK(replies().size() == 3);
}

TEST_CASE_METHOD(ServerFixture, "partial runs add up to a success") {
  say("/bot run --stage-list CPU-One");
  finish_run(1, Verdict::passed);
  CHECK(head_state() == "pending");
  CHECK(contains(replies().back(), "passed (Partly Tested)"));
  say("/bot run --stage-list CPU-Two");
  finish_run(2, Verdict::passed);
  CHECK(head_state() == "success");
}

TEST_CASE_METHOD(ServerFixture, "a run that passes without a required stage sets a failure") {
  sources.review.lacking = {{"H100-A", "", "removed"}};
  say("/bot run");
  finish_run(1, Verdict::passed);
  CHECK(head_state() == "failure");
  CHECK_FALSE(run(1).validated);
}

TEST_CASE_METHOD(ServerFixture,
                 "a superseded run holds back its successor, and cannot overwrite its status") {
  say("/bot run");
  start_run(1);
  say("/bot run --disable-fail-fast");
  CHECK(runs_to_start(store.open_runs(), 9).empty());
  finish_run(1, Verdict::passed);
  CHECK(run(1).verdict == Verdict::superseded);
  CHECK(forge.statuses.back().description == "Run 2 is waiting for its turn");
  CHECK(runs_to_start(store.open_runs(), 9).at(0).id == 2);
}

}  // namespace proctor::testing
