#include "forge/forge.hpp"

#include "base/date.hpp"
#include "server/checkout/mirror.hpp"
#include "server/queue/run_queue.hpp"
#include "server/state/pull_notes.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

WallTime second(int count) {
  return WallTime(std::chrono::seconds(count));
}

}  // namespace

TEST_CASE("a refusal is a rate limit only when it says so") {
  CHECK(rate_limit_pause({403, Seconds(7)}, second(0)) == Seconds(7));
  CHECK(rate_limit_pause({403, {}, {{"x-ratelimit-remaining", "0"}, {"x-ratelimit-reset", "130"}}},
                         second(100)) == Seconds(30));
  CHECK(rate_limit_pause({403, {}, {}, "You have exceeded a secondary rate limit"}, second(0)) ==
        Seconds(60));
  CHECK(rate_limit_pause({429}, second(0)) == Seconds(60));
  CHECK(rate_limit_pause({429, Seconds(1e9)}, second(0)) == Seconds(3600));
  CHECK_FALSE(
      rate_limit_pause({403, {}, {{"x-ratelimit-remaining", "9"}, {"x-ratelimit-reset", "130"}}}, second(0)));
}

TEST_CASE("the next page is the link that is called so") {
  CHECK(next_page(R"(<http://h/1>; rel="prev", <http://h/a,3>; rel="next", <http://h/9>; rel="last")") ==
        "http://h/a,3");
  CHECK(next_page(R"(<http://h/1>; rel="prev")").empty());
}

TEST_CASE("a timestamp may have an offset") {
  CHECK(parse_timestamp("1970-01-01T00:00:09Z") == second(9));
  CHECK(parse_timestamp("1970-01-01T05:30:09.5+05:30") == second(9));
  CHECK_FALSE(parse_timestamp("1970-01-01T00:00:09"));
}

TEST_CASE("git gets the token only for the forge's own host") {
  CHECK(is_forges_own("https://forge.invalid/a/b.git", "https://api.forge.invalid"));
  CHECK(is_forges_own("http://forge.invalid:3000/a/b", "http://forge.invalid:3000/api/v1"));
  CHECK_FALSE(is_forges_own("http://forge.invalid/a/b.git", "https://api.forge.invalid"));
  CHECK_FALSE(is_forges_own("https://mirror.invalid/a/b.git", "https://api.forge.invalid"));
  CHECK_FALSE(is_forges_own("/srv/b.git", "https://api.forge.invalid"));
}

TEST_CASE("the head counts as reviewed only with evidence that it was there before the comment") {
  const CommandSeen command{.user = "reviewer", .written = second(10)};
  const PullRequest fork{.head = "new", .author = "author", .updated = second(11)};
  CHECK(was_head_at_comment(command, fork, PullNotes{{}, "new", second(9)}));
  CHECK_FALSE(was_head_at_comment(command, fork, PullNotes{{}, "new", second(11)}));
  CHECK_FALSE(was_head_at_comment(command, fork, PullNotes{{}, "old", second(9)}));
  CHECK_FALSE(was_head_at_comment(command, fork, {}));
  CHECK_FALSE(
      was_head_at_comment({.written = second(10), .head = "old"}, fork, PullNotes{{}, "new", second(9)}));

  const PullRequest untouched{.head = "new", .author = "author", .updated = second(10)};
  CHECK(was_head_at_comment(command, untouched, {}));
  CHECK_FALSE(was_head_at_comment(command, untouched, PullNotes{{}, "old", second(9)}));
  CHECK(was_head_at_comment({.user = "author", .written = second(10)}, untouched,
                            PullNotes{{}, "old", second(9)}));
}

TEST_CASE("runs start by priority and age, in free slots, and one to a pull request") {
  const std::vector<BotRun> open{{.id = 1, .thread = {"r", 1}, .state = RunState::running, .slot = 1},
                                 {.id = 2, .thread = {"r", 0}, .asked = second(0)},
                                 {.id = 3, .thread = {"r", 1}, .high_priority = true, .asked = second(1)},
                                 {.id = 4, .thread = {"r", 2}, .asked = second(2)},
                                 {.id = 5, .thread = {"r", 3}, .asked = second(4000)},
                                 {.id = 6, .thread = {"r", 4}, .high_priority = true, .asked = second(5000)}};
  std::vector<std::pair<RunId, int>> started;
  for (const BotRun& run : runs_to_start(open, 4)) {
    started.emplace_back(run.id, run.slot);
  }
  CHECK(started == std::vector<std::pair<RunId, int>>{{6, 0}, {4, 2}, {2, 3}});
  CHECK(runs_to_start(open, 1).empty());
}

}  // namespace proctor::testing
