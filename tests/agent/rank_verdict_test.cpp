#include "agent/rank_verdict.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

TEST_CASE("the rank that failed first is blamed, not those that lost their peer") {
  const RankState passed{true, "n1", Attempt{.outcome = Outcome::passed}, 1};
  const RankState victim{true, "n1", Attempt{.outcome = Outcome::failed, .reason = "exit 1"}, 3};
  const RankState culprit{true, "n2", Attempt{.outcome = Outcome::failed, .reason = "signal SIGSEGV"}, 2};
  const TestDone done = judge_ranks({passed, victim, culprit}, {.outcome = Outcome::failed});
  CHECK(done.report.attempt.reason == "rank 2 on n2: signal SIGSEGV");
  CHECK(done.report.blamed_node == "n2");
  CHECK(judge_ranks({passed, passed}, {.outcome = Outcome::passed}).report.attempt.outcome ==
        Outcome::passed);
  CHECK(judge_ranks({passed, passed}, {.outcome = Outcome::failed}).report.attempt.outcome ==
        Outcome::failed);
}

}  // namespace proctor::testing
