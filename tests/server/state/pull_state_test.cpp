#include "server/state/pull_state.hpp"
#include "support/catch.hpp"

namespace proctor::testing {

TEST_CASE("the head counts as reviewed only with evidence that it was there before the comment") {
  using namespace std::chrono_literals;
  const CommandSeen command{.user = "reviewer", .written = WallTime(10s)};
  const PullRequest fork{.head = "new", .author = "author", .updated = WallTime(11s)};
  CHECK(was_head_at_comment(command, fork, PullState{{}, "new", WallTime(9s)}));
  CHECK_FALSE(was_head_at_comment(command, fork, PullState{{}, "new", WallTime(11s)}));
  CHECK_FALSE(was_head_at_comment(command, fork, PullState{{}, "old", WallTime(9s)}));
  CHECK_FALSE(was_head_at_comment(command, fork, {}));
  CHECK_FALSE(was_head_at_comment({.written = WallTime(10s), .head = "old"}, fork,
                                  PullState{{}, "new", WallTime(9s)}));

  const PullRequest untouched{.head = "new", .author = "author", .updated = WallTime(10s)};
  CHECK(was_head_at_comment(command, untouched, {}));
  CHECK_FALSE(was_head_at_comment(command, untouched, PullState{{}, "old", WallTime(9s)}));
  CHECK(was_head_at_comment({.user = "author", .written = WallTime(10s)}, untouched,
                            PullState{{}, "old", WallTime(9s)}));
}

}  // namespace proctor::testing
