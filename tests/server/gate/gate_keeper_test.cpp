#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {

TEST_CASE_METHOD(ServerFixture, "the first reply says what will run, what is reused and the GPU time saved") {
  sources.files = {.stages = "- {name: H100-2_GPUs-A, list: plain}\n",
                   .plain = "./new\n./old\n",
                   .durations = R"({"./new": 30, "./old": 600})"};
  sources.forecast = [](const Revision& /*revision*/, const PlannedTest& test) {
    return TestForecast{.reused = test.id == "./old"};
  };
  CHECK(contains(
      say("/bot run --add-multi-gpu-test"),
      "1 test will run, in about 1m 00s of GPU time. 1 test will be reused, which saves about 20m 00s of "
      "GPU time.\n\n**Will run**\n\n- `./new` in `H100-2_GPUs-A`"));
}

TEST_CASE_METHOD(ServerFixture, "an override of the gate lasts until a full run, and forgets no failure") {
  say("/bot run");
  finish_run(1, Verdict::failed);
  say("/bot skip --comment urgent", "lead");
  say("/bot run --stage-list CPU-One");
  finish_run(2, Verdict::passed);
  CHECK(forge.statuses.back().description == "Skipped by lead: urgent");
  CHECK(contains(say("/bot status"), "`./a` in `CPU-Two` failed in run 1"));
  say("/bot run");
  say("/bot kill");
  CHECK(head_state() == "failure");
}

TEST_CASE_METHOD(ServerFixture,
                 "partial runs against a second target cannot turn a shared head's gate green") {
  push(commit('a'), 2);
  pull(2).branch = "lax";
  announce(2);
  CHECK(contains(say("/bot retry", "writer", 2), "has the same head and another target"));
  say("/bot run --stage-list CPU-One,CPU-Two", "writer", 2);
  finish_run(1, Verdict::passed);
  CHECK(head_state() == "none");
}

TEST_CASE_METHOD(ServerFixture, "a late failure reaches the gate of a pull request that shared the head") {
  sources.files.stages += "- {name: CPU-Post-Merge, list: plain}\n";
  say("/bot run --stage-list CPU-Post-Merge");
  start_run(1);
  push(commit('a'), 2);
  push(commit('b'), 2);
  say("/bot run", "writer", 2);
  finish_run(2, Verdict::passed);
  CHECK(head_state(2) == "success");
  finish_run(1, Verdict::failed);
  CHECK(head_state(2) == "failure");
  CHECK(contains(replies().back(), "failed in run 1 of pull request 1, on aaaaaaa"));
}

TEST_CASE_METHOD(ServerFixture, "a post-merge run does not overwrite the gate of an open pull request") {
  say("/bot run");
  finish_run(1, Verdict::failed);
  store.receive(BranchPushed{.thread = {repository().name, 0}, .branch = "dev", .commit = commit('a')});
  process();
  finish_run(2, Verdict::passed);
  for (const CommitStatus& status : forge.statuses) {
    CHECK((status.context != "proctor" || status.state != CommitState::success));
  }
}

TEST_CASE_METHOD(ServerFixture, "a run that an older version queued gets a gate when it runs") {
  BotRun old{.thread = {repository().name, 1},
             .revision = {commit('a'), "main", commit('f')},
             .request = RunOptions{},
             .comment_key = "old",
             .full = true};
  store.add(old);
  store.set_value("status-target:acme/engine:" + commit('a'), "main");
  finish_run(1, Verdict::passed);
  CHECK(head_state() == "success");
}

TEST_CASE_METHOD(ServerFixture, "pruning the gate keeps what an open pull request needs") {
  const auto prune_after = [&](int days) {
    clock.advance(std::chrono::days(days));
    store.gate().prune(clock.wall_time());
  };
  say("/bot run --stage-list CPU-One");
  finish_run(1, Verdict::failed);
  push(commit('b'));
  say("/bot run --stage-list CPU-Two");
  finish_run(2, Verdict::passed);
  prune_after(100);
  const Gate gate = bot.gate().view(repository().name, commit('b')).value().gate;
  CHECK((gate.standing.size() == 1 && gate.missing.empty()));
  CHECK_FALSE(store.gate().requirements(repository().name, commit('a')));
  pull().open = false;
  announce();
  prune_after(1);
  CHECK(store.gate().failures_in_comment(run(1).thread, run(1).comment_key).empty());
}

TEST_CASE_METHOD(ServerFixture, "a green head that comes back after pruning does not hide a later failure") {
  say("/bot run");
  finish_run(1, Verdict::passed);
  push(commit('b'));
  say("/bot run --stage-list CPU-One");
  finish_run(2, Verdict::failed);
  clock.advance(std::chrono::days(3));
  store.gate().prune(clock.wall_time());
  REQUIRE(forge.status_of(commit('a')).value().state == CommitState::success);
  push(commit('a'));
  CHECK(head_state() == "error");
}

}  // namespace proctor::testing
