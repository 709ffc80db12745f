#include <algorithm>

#include "server/workers/catch_up.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

// Pull requests 1 and 2 are green. The group `first` holds 1, and `second` holds both.
struct QueuedPulls : ServerFixture {
  QueuedPulls() {
    sources.files.stages += "- {name: CPU-Post-Merge, list: plain}\n";
    push(commit('b'), 2);
    for (const int number : {1, 2}) {
      say("/bot run", "writer", number);
      finish_run(number, Verdict::passed);
    }
  }

  void fail_in(int number) {
    say("/bot run --stage-list CPU-Post-Merge", "writer", number);
    finish_run(store.last_run_id(), Verdict::failed);
  }
  // Returns the id of the group's run, if it gets one.
  RunId enqueue(const MergeGroupChanged& group) {
    deliver(group);
    return store.last_run_id();
  }

  MergeGroupChanged first = group_of(commit('1'), 1);
  MergeGroupChanged second = group_of(commit('2'), 2, commit('1'));
};

}  // namespace

TEST_CASE_METHOD(QueuedPulls, "a failure in any of a group's pull requests fails it, whenever that arrives") {
  const int number = GENERATE(1, 2);
  enqueue(first);
  SECTION("before the group") {
    fail_in(number);
    enqueue(second);
  }
  SECTION("during its run") {
    const RunId id = enqueue(second);
    start_run(id);
    fail_in(number);
    CHECK(state_of(second.commit) == "failure");
    finish_run(id, Verdict::passed);
  }
  SECTION("after it has passed") {
    finish_run(enqueue(second), Verdict::passed);
    REQUIRE(state_of(second.commit) == "success");
    fail_in(number);
  }
  CHECK(state_of(second.commit) == "failure");
  CHECK(forge.status_of(second.commit).value().description ==
        "A failure stands in pull request " + std::to_string(number));
  CHECK((state_of(first.commit) == "failure") == (number == 1));
}

TEST_CASE_METHOD(QueuedPulls, "a group learns of the group ahead even if that is announced after it") {
  fail_in(1);
  finish_run(enqueue(second), Verdict::passed);
  enqueue(first);
  CHECK(state_of(second.commit) == "failure");
}

TEST_CASE_METHOD(QueuedPulls, "a failure in a pull request that is merged already fails no group") {
  finish_run(enqueue(first), Verdict::passed);
  const RunId id = enqueue(second);
  fail_in(2);
  pull(1).open = false;
  announce(1);
  finish_run(id, Verdict::passed);
  CHECK(state_of(first.commit) == "success");
  say("/bot retry", "writer", 2);
  finish_run(store.last_run_id(), Verdict::passed);
  finish_run(enqueue(group_of(commit('3'), 2, first.commit)), Verdict::passed);
  CHECK(state_of(commit('3')) == "success");
}

TEST_CASE_METHOD(QueuedPulls, "a group finds the groups ahead of it even if their events are lost") {
  fail_in(1);
  forge.merge_queue = {first, second};
  deliver(second);
  CHECK(state_of(second.commit) == "failure");
}

TEST_CASE_METHOD(QueuedPulls,
                 "catching up answers a missed group once, and stops one that has left the queue") {
  const auto catch_up_twice = [&] {
    for (int round = 0; round < 2; ++round) {
      clock.advance(std::chrono::minutes(5));
      REQUIRE(catch_up(bot, repository()).has_value());
      process();
    }
  };
  forge.merge_queue = {second, first};
  catch_up_twice();
  CHECK(open_run_ids().empty());  // this queue has never asked for the status
  deliver(first);
  catch_up_twice();
  catch_up_twice();
  CHECK(open_run_ids() == std::vector<RunId>{3, 4});
  forge.merge_queue = {first};
  catch_up_twice();
  CHECK((open_run_ids() == std::vector<RunId>{3} && state_of(second.commit) == "error"));
}

TEST_CASE_METHOD(QueuedPulls, "a skip carries over to its group, but covers no other pull request") {
  fail_in(2);
  say("/bot skip --comment urgent", "lead", 2);
  SECTION("at the front of the queue") {
    second.parent = sources.tip;
    deliver(second);
    CHECK(state_of(second.commit) == "success");
    CHECK(forge.status_of(second.commit).value().description == "Skipped by lead: urgent");
  }
  SECTION("behind another group") {
    const RunId ahead = enqueue(first);
    deliver(second);
    CHECK(state_of(second.commit) == "pending");
    finish_run(ahead, GENERATE(Verdict::passed, Verdict::failed, Verdict::incomplete));
    CHECK(state_of(second.commit) == state_of(first.commit));
  }
  CHECK(std::ranges::none_of(store.open_runs(), [](const BotRun& open) { return open.group.has_value(); }));
}

TEST_CASE_METHOD(QueuedPulls, "a group is tested unless a skip holds for its own pull request and head") {
  const bool is_reuse = GENERATE(false, true);
  say("/bot run");
  start_run(3);
  finish_run(3, Verdict::passed);
  say(is_reuse ? "/bot reuse-pipeline" : "/bot skip --comment urgent", "lead");
  MergeGroupChanged group = first;
  SECTION("a group behind") {
    deliver(first);
    group = second;
  }
  SECTION("a branch that only has a group's name") {
    group.listed = true;
  }
  SECTION("another target") {
    group.branch = "release";
  }
  SECTION("a later push") {
    push(commit('c'));
  }
  SECTION("reuse-pipeline, or a skip that has ended") {
    say(is_reuse ? "/bot status" : "/bot run");
  }
  CHECK(run(enqueue(group)).revision.commit == group.commit);
  CHECK(state_of(group.commit) == "pending");
}

TEST_CASE_METHOD(QueuedPulls, "a skipped group does not pass once its skip has ended") {
  say("/bot skip --comment urgent", "lead", 2);
  const RunId ahead = enqueue(first);
  deliver(second);
  say("/bot run", "writer", 2);
  finish_run(ahead, Verdict::passed);
  CHECK(state_of(second.commit) == "error");
}

}  // namespace proctor::testing
