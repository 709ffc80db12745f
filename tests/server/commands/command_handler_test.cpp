#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {

TEST_CASE_METHOD(ServerFixture,
                 "a writer's command queues a run of the head, with its flags as the request") {
  CHECK(contains(say("/bot run --disable-fail-fast"), "Run 1 is waiting for its turn"));
  CHECK((run(1).full && run(1).revision.commit == commit('a') && run(1).request.value().disable_fail_fast));
  CHECK(head_state() == "pending");
}

TEST_CASE_METHOD(ServerFixture, "a person without write permission needs a place on an allow list") {
  CHECK(contains(say("/bot run", "visitor"), "Commands are for people with write permission"));
  CHECK((open_run_ids().empty() && sources.log.empty()));
  repository().allow.run = {"Visitor"};
  say("/bot run", "visitor");
  CHECK(open_run_ids() == std::vector<RunId>{1});
}

TEST_CASE_METHOD(ServerFixture, "a person without permission gets at most three comments a day") {
  for (int i = 0; i < 5; ++i) {
    say("/bot run", "visitor");
  }
  CHECK(replies().size() == 3);
  clock.advance(std::chrono::hours(24));
  say("/bot run", "visitor");
  CHECK(replies().size() == 4);
}

TEST_CASE_METHOD(ServerFixture,
                 "skip, reuse-pipeline and high priority are only for the people on their lists") {
  for (const char* command : {"/bot skip --comment a", "/bot reuse-pipeline", "/bot run --high-priority"}) {
    CHECK(contains(say(command), "Only `lead` may use"));
  }
  CHECK(head_state() == "none");
  say("/bot run --high-priority", "lead");
  CHECK(run(1).high_priority);
}

TEST_CASE_METHOD(ServerFixture,
                 "the bot's own comments, edited comments and comments with six commands start nothing") {
  say("/bot run", "bot");
  ForgeComment edited = forge.add_comment(1, "writer", "/bot run");
  edited.edited = true;
  deliver(edited);
  CHECK(contains(replies().back(), "edited comment does not count"));
  CHECK(contains(say(join(Names(6, "/bot run"), "\n")), "at most five commands"));
  CHECK(open_run_ids().empty());
}

TEST_CASE_METHOD(
    ServerFixture,
    "a fork is tested only if its tests are confined, and by its whole commit id if the operator says so") {
  pull().from_fork = true;
  CHECK(contains(say("/bot run"), "comes from a fork"));
  CHECK(contains(say("/bot plan"), "The plan for"));
  config.tests.wrapper = {"confine"};
  repository().forks_need_commit = true;
  CHECK(contains(say("/bot run --commit aaaaaaa"), "must name the whole commit id"));
  CHECK(open_run_ids().empty());
  say("/bot run --commit " + commit('a'));
  CHECK(open_run_ids() == std::vector<RunId>{1});
}

TEST_CASE_METHOD(ServerFixture, "a command does not act on a head that was pushed after it was written") {
  const ForgeComment early = forge.add_comment(1, "writer", "/bot run");
  push(commit('b'));
  deliver(early);
  CHECK(contains(replies().back(), "The head may have changed"));
  CHECK(contains(say("/bot run --commit aaaaaaa"), "The head is not aaaaaaa"));
  CHECK(open_run_ids().empty());
}

TEST_CASE_METHOD(ServerFixture, "a closed pull request starts no run") {
  pull().open = false;
  CHECK(contains(say("/bot run"), "is closed"));
  CHECK(open_run_ids().empty());
}

TEST_CASE_METHOD(ServerFixture, "a head that two targets share gets no full run") {
  push(commit('a'), 2);
  pull(2).branch = "release";
  announce(2);
  CHECK(contains(say("/bot run"), "Pull request 2 has the same head and another target"));
  CHECK(open_run_ids().empty());
}

TEST_CASE_METHOD(ServerFixture, "a command that is delivered twice is carried out once") {
  const ForgeComment comment = forge.add_comment(1, "writer", "/bot run");
  deliver(comment);
  finish_run(1, Verdict::failed);
  deliver(comment);
  CHECK((open_run_ids().empty() && replies().size() == 1));
}

TEST_CASE_METHOD(ServerFixture, "a command that arrives after a later one is refused") {
  const ForgeComment late = forge.add_comment(1, "writer", "/bot run");
  CHECK(contains(say("/bot kill"), "Nothing is running"));
  deliver(late);
  CHECK(contains(replies().back(), "only after a later command"));
  CHECK(open_run_ids().empty());
}

TEST_CASE_METHOD(
    ServerFixture,
    "the same request in other words leaves the open run alone, and another request supersedes it") {
  say("/bot run --stage-list CPU-One,CPU-Two");
  CHECK(contains(say("/bot run --stage-list CPU-Two --stage-list CPU-One"), "Run 1 is already doing this"));
  say("/bot run");
  CHECK(run(1).verdict == Verdict::superseded);
  CHECK(open_run_ids() == std::vector<RunId>{2});
}

TEST_CASE_METHOD(ServerFixture, "a command that cannot be planned leaves the open run alone") {
  say("/bot run");
  for (const char* command :
       {"/bot run --stage-list Nothing", "/bot run --reuse-test 9", "/bot run --oops"}) {
    CHECK(contains(say(command), "Nothing was started or stopped"));
  }
  CHECK(open_run_ids() == std::vector<RunId>{1});
}

TEST_CASE_METHOD(ServerFixture, "a killed run stays cancelled, though the tests that it has passed count") {
  say("/bot run");
  start_run(1);
  CHECK(contains(say("/bot kill"), "Stopped run 1."));
  CHECK(head_state() == "error");
  finish_run(1, Verdict::passed);
  CHECK((run(1).verdict == Verdict::cancelled && !run(1).validated));
  CHECK(head_state() == "success");
}

TEST_CASE_METHOD(ServerFixture, "skip passes the head, and the run that it stops cannot change that") {
  say("/bot run");
  start_run(1);
  say("/bot skip --comment only docs", "lead");
  finish_run(1, Verdict::failed);
  CHECK(head_state() == "success");
  CHECK(forge.statuses.back().description == "Skipped by lead: only docs");
}

TEST_CASE_METHOD(ServerFixture, "reuse-pipeline needs a full run that passed, and names what is untested") {
  say("/bot run --stage-list CPU-One");
  start_run(1);
  finish_run(1, Verdict::passed);
  CHECK(contains(say("/bot reuse-pipeline", "lead"), "no full run of this pull request has passed"));
  say("/bot run");
  start_run(2);
  finish_run(2, Verdict::passed);
  push(commit('b'));
  sources.difference = {.added_commits = 1, .files = {"README"}};
  CHECK(contains(say("/bot reuse-pipeline", "lead"),
                 "1 commit more, and differs in 1 file, untested: `README`"));
  CHECK(head_state() == "success");
}

TEST_CASE_METHOD(ServerFixture, "only someone on the skip list approves a run that lacks a required stage") {
  sources.review.lacking = {{"H100-A", "", "removed"}};
  say("/bot run");
  say("/bot run", "lead");
  CHECK((!run(1).approved && run(2).approved));
  CHECK(contains(say("/bot run"), "Run 2 is already doing this"));
}

}  // namespace proctor::testing
