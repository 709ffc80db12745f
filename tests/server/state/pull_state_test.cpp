#include "server/state/pull_state.hpp"
#include "support/catch.hpp"

namespace proctor::testing {

TEST_CASE("a head provably came before a comment only if the forge reported it in an earlier second") {
  using namespace std::chrono_literals;
  CommandSeen command{.user = "reviewer", .written = WallTime(10s), .comment = 1};
  const PullRequest pull{.head = "new", .author = "author", .updated = WallTime(10s)};
  CHECK(head_order(command, pull, {{}, "new", WallTime(9s)}) == HeadOrder::head_first);
  CHECK(head_order(command, pull, {{}, "new", WallTime(10s)}) == HeadOrder::likely_head_first);
  CHECK(head_order(command, pull, {{}, "new", WallTime(11s)}) == HeadOrder::unknown);
  CHECK(head_order(command, pull, {{}, "old", WallTime(9s)}) == HeadOrder::unknown);
  CHECK(head_order(command, pull, {}) == HeadOrder::likely_head_first);
  CHECK(head_order(command, {.head = "new", .updated = WallTime(9s)}, {}) == HeadOrder::head_first);
  command.written += 900ms;
  CHECK(head_order(command, pull, {{}, "new", WallTime(10s)}) == HeadOrder::likely_head_first);
  command.user = "author";
  CHECK(head_order(command, pull, {{}, "old", WallTime(9s)}) == HeadOrder::likely_head_first);
}

TEST_CASE("the head that comes with a comment can disprove the order, but cannot prove it") {
  using namespace std::chrono_literals;
  const PullRequest pull{.head = "new", .updated = WallTime(10s)};
  CHECK(head_order({.written = WallTime(10s), .head = "old", .comment = 1}, pull,
                   {{}, "new", WallTime(9s)}) == HeadOrder::unknown);
  CHECK(head_order({.written = WallTime(10s), .head = "new", .comment = 1}, pull,
                   {{}, "old", WallTime(9s)}) == HeadOrder::likely_head_first);
}

TEST_CASE("a review proves the order by naming its commit, and not by its time") {
  using namespace std::chrono_literals;
  const PullRequest pull{.head = "new", .updated = WallTime(10s)};
  const PullState state{{}, "new", WallTime(10s)};
  CHECK(head_order({.written = WallTime(10s), .head = "new"}, pull, state) == HeadOrder::head_first);
  CHECK(head_order({.written = WallTime(99s), .head = "old"}, pull, state) == HeadOrder::unknown);
  CHECK(head_order({.written = WallTime(99s)}, pull, state) == HeadOrder::likely_head_first);
}

}  // namespace proctor::testing
