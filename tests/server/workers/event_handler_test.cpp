#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {

TEST_CASE_METHOD(ServerFixture, "a new head, a new target and closing each cancel the open run") {
  say("/bot run");
  push(commit('b'));
  CHECK(contains(run(1).summary, "The head moved to bbbbbbb"));
  say("/bot run");
  pull().branch = "release";
  announce();
  CHECK(contains(run(2).summary, "The target branch was changed"));
  say("/bot run");
  pull().open = false;
  announce();
  CHECK(run(3).summary == "The pull request was closed");
  CHECK(open_run_ids().empty());
}

TEST_CASE_METHOD(ServerFixture, "a late event about an old head does not cancel the run of the current one") {
  const PullChanged late{{"acme/engine", 1}, commit('a'), clock.wall_time()};
  push(commit('b'));
  say("/bot run");
  store.receive(late);
  process();
  CHECK(open_run_ids() == std::vector<RunId>{1});
}

TEST_CASE_METHOD(ServerFixture, "a success is withdrawn when the pull request gets another target") {
  say("/bot run");
  finish_run(1, Verdict::passed);
  pull().branch = "release";
  announce();
  CHECK(head_state() == "error");
}

TEST_CASE_METHOD(ServerFixture, "a push to the default branch queues one post-merge run") {
  const BranchPushed pushed{{"acme/engine"}, "main", commit('c'), "writer"};
  store.receive(pushed);
  store.receive(pushed);
  process();
  CHECK(open_run_ids() == std::vector<RunId>{1});
  const RunOptions request = run(1).request.value();
  CHECK((request.selection.post_merge && request.disable_fail_fast && request.disable_reuse));
}

TEST_CASE_METHOD(ServerFixture, "a command waits through an outage of any length") {
  forge.errors["can_write"] = {"down", 502, true};
  say("/bot run");
  for (int hour = 0; hour < 20; ++hour) {
    clock.advance(std::chrono::hours(1));
    process();
  }
  CHECK(replies().empty());
  forge.errors.clear();
  clock.advance(Seconds(5));
  process();
  CHECK(open_run_ids() == std::vector<RunId>{1});
}

TEST_CASE_METHOD(ServerFixture,
                 "a failure of git is retried after one and three seconds, and then reported") {
  sources.error = Error{ErrorKind::unavailable, "no such ref"};
  say("/bot run");
  std::vector<size_t> fetches;
  for (int i = 0; i < 5; ++i) {
    clock.advance(Seconds(1));
    process();
    fetches.push_back(sources.log.size());
  }
  CHECK(fetches == std::vector<size_t>{2, 2, 2, 3, 3});
  CHECK(contains(replies().at(0), "git: no such ref"));
}

TEST_CASE_METHOD(ServerFixture, "an event that keeps killing the server is given up") {
  store.receive(commands_in("acme/engine", forge.add_comment(1, "writer", "/bot run")).at(0));
  for (int crash = 0; crash < 4; ++crash) {
    store.release(store.claim_event().value());
  }
  process();
  CHECK(contains(replies().at(0), "the server died each time"));
  CHECK(open_run_ids().empty());
}

}  // namespace proctor::testing
