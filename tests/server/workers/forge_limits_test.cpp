#include <algorithm>

#include "base/text.hpp"
#include "server/workers/catch_up.hpp"
#include "server/workers/outbox_sender.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

struct LimitedServer : ServerFixture {
  void comment(const std::string& key, const std::string& text, bool is_progress = false) {
    store.send(key, CommentMessage{{"acme/engine", 1}, text, is_progress});
  }
  void wait(int seconds) {
    for (int second = 0; second < seconds; ++second) {
      clock.advance(Seconds(1));
      process();
    }
  }
  void pause_forge() {
    for (const char* request : {"login", "can_write", "pull", "locate"}) {
      forge.errors[request] = {"paused", 429, true};
    }
  }
};

}  // namespace

TEST_CASE_METHOD(LimitedServer, "verdicts go before replies, and replies before progress edits") {
  comment("waiting", "1");
  comment("ending", "1");
  store.send({"acme/engine", commit('b'), CommitState::success});
  store.send({"acme/engine", commit('c'), CommitState::pending, "waiting"});
  process();
  store.send({"acme/engine", commit('c'), CommitState::pending, "running"});
  comment("waiting", "2", true);
  comment("reply", "1");
  comment("ending", "2");
  store.send({"acme/engine", commit('b'), CommitState::pending, "no longer green"});
  store.send({"acme/engine", commit('b'), CommitState::pending, "still not green"});
  Names keys;
  while (const auto item = store.next_message(Recipient::forge)) {
    keys.push_back(item->key.substr(0, 20));
    store.complete(*item);
  }
  CHECK(keys == Names{"ending", "status:acme/engine:b", "reply", "waiting", "status:acme/engine:c"});
}

TEST_CASE_METHOD(LimitedServer, "the hourly budget keeps its last writes for verdicts") {
  config.forge.writes_per_hour = 10;
  OutboxSender sender(bot, Recipient::forge, abandon);
  const auto writes_after_twenty = [&](const std::function<void(int)>& send) {
    for (int i = 0; i < 20; ++i) {
      send(i);
      sender.deliver_next();
    }
    return std::ranges::count_if(forge.log, [](const std::string& name) {
      return name.ends_with("_comment") || name == "set_status";
    });
  };
  CHECK(writes_after_twenty([&](int i) { comment("run", std::to_string(i), true); }) == 5);
  CHECK(writes_after_twenty([&](int i) { comment(std::to_string(i), "reply"); }) == 8);
  CHECK(writes_after_twenty([&](int i) {
          store.send({"acme/engine", std::to_string(i), CommitState::failure});
        }) == 10);
  clock.advance(std::chrono::hours(1));
  CHECK(writes_after_twenty([](int) {}) == 20);
  CHECK(forge.statuses.size() == 12);
}

TEST_CASE_METHOD(LimitedServer, "a comment that is refused with 422 is tried six times") {
  forge.errors["post_comment"] = {"invalid", 422};
  comment("key", "text");
  wait(40);
  CHECK(std::ranges::count(forge.log, "post_comment") == 6);
  CHECK(store.waiting_messages(Recipient::forge) == 0);
}

TEST_CASE_METHOD(LimitedServer,
                 "in a pause, kill works for those known to be allowed, and overtakes a waiting run") {
  const std::string user = GENERATE("writer", "lead", "Colleague");
  forge.writers.insert("colleague");
  say("/bot run");
  for (int round = 0; round < 2; ++round) {
    REQUIRE(catch_up(bot, repository()).has_value());
  }
  CHECK(std::ranges::count(forge.log, "list_writers") == 1);
  pause_forge();
  say("/bot run --disable-fail-fast");
  say("/bot kill", "stranger");
  wait(5);
  CHECK(open_run_ids() == std::vector<RunId>{1});
  say("/bot kill", user);
  wait(5);
  CHECK(open_run_ids().empty());
  forge.errors.clear();
  wait(5);
  CHECK((open_run_ids().empty() && store.waiting_events() == 0));
}

TEST_CASE_METHOD(LimitedServer,
                 "a command is kept while git fails and the forge does not show the repository") {
  forge.errors["locate"] = GENERATE(ForgeError{"bad credentials", 401, true}, ForgeError{"not found", 404});
  sources.error = Error{ErrorKind::unavailable, "authentication failed"};
  say("/bot run");
  for (int hour = 0; hour < 12; ++hour) {
    clock.advance(std::chrono::hours(1));
    process();
  }
  forge.errors.clear();
  sources.error.reset();
  clock.advance(std::chrono::minutes(5));
  process();
  CHECK(open_run_ids() == std::vector<RunId>{1});
}

}  // namespace proctor::testing
