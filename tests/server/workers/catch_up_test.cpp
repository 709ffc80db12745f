#include "server/workers/catch_up.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {

TEST_CASE_METHOD(ServerFixture,
                 "catching up carries out a missed command once, and none from before the first start") {
  forge.add_comment(1, "writer", "/bot help");
  clock.advance(Seconds(10));
  record_first_start(bot, repository());
  forge.add_comment(1, "writer", "/bot run");
  for (int round = 0; round < 2; ++round) {
    REQUIRE(catch_up(bot, repository()).has_value());
    process();
  }
  CHECK(open_run_ids() == std::vector<RunId>{1});
  CHECK(replies().size() == 1);
}

TEST_CASE_METHOD(ServerFixture, "catching up notices a new head and a closed pull request") {
  record_first_start(bot, repository());
  push(commit('b'), 2);
  say("/bot run");
  say("/bot run", "writer", 2);
  REQUIRE(open_run_ids() == std::vector<RunId>{1, 2});
  pull(1).head = commit('c');
  pull(2).open = false;
  REQUIRE(catch_up(bot, repository()).has_value());
  process();
  CHECK(open_run_ids().empty());
}

TEST_CASE_METHOD(ServerFixture,
                 "catching up starts a post-merge run only when the default branch has moved") {
  record_first_start(bot, repository());
  for (const char digit : {'c', 'c', 'd', 'd'}) {
    forge.tip = commit(digit);
    REQUIRE(catch_up(bot, repository()).has_value());
    process();
  }
  CHECK(open_run_ids() == std::vector<RunId>{1});
  CHECK(run(1).revision.commit == commit('d'));
}

TEST_CASE_METHOD(ServerFixture, "a command that is written during an outage is found after it") {
  record_first_start(bot, repository());
  forge.add_comment(1, "writer", "/bot run");
  forge.errors["comments_since"] = {"down", 502, true};
  clock.advance(std::chrono::hours(1));
  CHECK_FALSE(catch_up(bot, repository()).has_value());
  forge.errors.clear();
  REQUIRE(catch_up(bot, repository()).has_value());
  process();
  CHECK(open_run_ids() == std::vector<RunId>{1});
}

}  // namespace proctor::testing
