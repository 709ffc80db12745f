#include "server/workers/catch_up.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

struct AutoRunServer : ServerFixture {
  AutoRunServer() { repository().auto_run = true; }

  void receive_push(char digit, const std::string& user) {
    clock.advance(Seconds(1));
    pull().head = commit(digit);
    pull().updated = clock.wall_time();
    store.receive(PullChanged{{"acme/engine", 1}, commit(digit), clock.wall_time(), user});
  }
  void push_as(char digit, const std::string& user = "writer") {
    receive_push(digit, user);
    process();
  }
  void open_from_fork_of(const std::string& author) {
    pull().from_fork = true;
    pull().author = author;
    config.tests.users = {"tests"};
  }
};

using RunIds = std::vector<RunId>;

}  // namespace

TEST_CASE_METHOD(AutoRunServer, "each push of a writer gets one run, however often it is delivered") {
  receive_push('b', "writer");
  push_as('b');
  CHECK((run(1).full && run(1).user == "writer" && run(1).revision.commit == commit('b')));
  say("/bot kill");
  push_as('b');
  announce();
  CHECK(open_run_ids().empty());
  push_as('c');
  push_as('b');
  CHECK(open_run_ids() == RunIds{3});
  CHECK(run(3).revision.commit == commit('b'));
}

TEST_CASE_METHOD(AutoRunServer, "a push starts nothing without auto_run, and neither does an edit with it") {
  repository().auto_run = false;
  forge.writers.insert("author");
  push_as('b');
  repository().auto_run = true;
  announce();
  CHECK(open_run_ids().empty());
}

TEST_CASE_METHOD(AutoRunServer, "a push by someone who may not run starts nothing, and gets no reply") {
  pull().author = "writer";
  push_as('b', "dependabot");
  announce();
  CHECK(open_run_ids().empty());
  CHECK(replies().empty());
}

TEST_CASE_METHOD(AutoRunServer, "a draft runs once it is ready, even if that event is lost") {
  pull().draft = true;
  push_as('b');
  CHECK(open_run_ids().empty());
  pull().draft = false;
  REQUIRE(catch_up(bot, repository()));
  process();
  CHECK(open_run_ids() == RunIds{1});
}

TEST_CASE_METHOD(AutoRunServer, "a head that has a full run or a skip gets no automatic run") {
  const bool skips = GENERATE(false, true);
  pull().draft = true;
  push_as('b');
  say(skips ? "/bot skip --comment docs" : "/bot run --disable-fail-fast", "lead");
  pull().draft = false;
  announce();
  CHECK(open_run_ids() == (skips ? RunIds{} : RunIds{1}));
  CHECK(replies().size() == 1);
}

TEST_CASE_METHOD(AutoRunServer, "a late delivery of a writer's push does not vouch for a later head") {
  open_from_fork_of("writer");
  receive_push('b', "writer");
  push_as('c', "outsider");
  CHECK(open_run_ids().empty());
}

TEST_CASE_METHOD(AutoRunServer, "a fork runs only in a sandbox, and only if its author may run too") {
  open_from_fork_of("outsider");
  push_as('b');
  pull().author = "writer";
  config.tests.users.clear();
  push_as('c');
  config.tests.users = {"tests"};
  repository().forks_need_commit = true;
  push_as('d');
  CHECK((!store.run(1) && replies().empty()));
  repository().forks_need_commit = false;
  push_as('e');
  CHECK(open_run_ids() == RunIds{1});
}

TEST_CASE_METHOD(AutoRunServer, "a push whose delivery is lost runs as the author, but not from a fork") {
  const bool from_fork = GENERATE(false, true);
  open_from_fork_of("writer");
  pull().from_fork = from_fork;
  pull().head = commit('b');
  pull().updated = clock.wall_time() + std::chrono::seconds(1);
  REQUIRE(catch_up(bot, repository()));
  process();
  CHECK(open_run_ids() == (from_fork ? RunIds{} : RunIds{1}));
}

TEST_CASE_METHOD(AutoRunServer, "a push does not approve the loss of a required stage") {
  sources.review.lacking = {{.stage = "CPU-Gone"}};
  push_as('b', "lead");
  CHECK_FALSE(run(1).approved);
  say("/bot run", "lead");
  CHECK(run(2).approved);
}

TEST_CASE_METHOD(AutoRunServer, "a new target and a reopening each get a run") {
  push_as('b');
  pull().branch = "release";
  announce();
  CHECK(open_run_ids() == RunIds{2});
  pull().open = false;
  announce();
  pull().open = true;
  announce();
  CHECK(open_run_ids() == RunIds{3});
}

}  // namespace proctor::testing
