#include "analysis/test_standing.hpp"

#include "support/catch.hpp"
#include "support/historic_results.hpp"

namespace proctor::testing {

TEST_CASE("the first failing commit follows the order of commits, whichever run came last") {
  const auto results = by_commit({result_on('a', 9, Outcome::passed), result_on('d', 5, Outcome::timeout),
                                  result_on('f', 2, Outcome::failed), result_on('f', 3, Outcome::unstable),
                                  result_on('e', 4, Outcome::cancelled)});
  const StageStanding standing = stage_standings(results).at(0);
  CHECK(standing.latest->seen.run == 3);
  CHECK(standing.first_failure->seen.run == 5);
  CHECK(standing.last_pass->seen.run == 9);
  CHECK(standing.failed_commits == 2);
  CHECK(standing.untested_commits == 2);
}

TEST_CASE("a pass that says nothing about the branch does not end a failure") {
  HistoricResult narrowed = result_on('g', 3, Outcome::passed);
  narrowed.altered_cases = true;
  HistoricResult edited = result_on('g', 4, Outcome::passed);
  edited.seen.clean = false;
  const auto results =
      by_commit({result_on('b', 1, Outcome::failed), result_on('z', 2, Outcome::passed), narrowed, edited});
  const StageStanding standing = stage_standings(results).at(0);
  CHECK(standing.latest->seen.run == 1);
  CHECK(standing.first_failure == standing.latest);
  CHECK(standing.last_pass == nullptr);
}

TEST_CASE("a waiver hides no failure, and a pass ends one") {
  auto results = by_commit({result_on('b', 1, Outcome::failed), result_on('c', 2, Outcome::waived)});
  CHECK(stage_standings(results).at(0).latest->outcome == Outcome::waived);
  CHECK(stage_standings(results).at(0).first_failure->seen.run == 1);
  results.push_back(result_on('d', 3, Outcome::reused));
  results = by_commit(results);
  CHECK(stage_standings(results).at(0).first_failure == nullptr);
}

TEST_CASE("each stage has its own standing and flake rate, and failing stages come first") {
  HistoricResult elsewhere = result_on('b', 2, Outcome::failed);
  elsewhere.key.stage = "H100-Y";
  const auto results =
      by_commit({result_on('a', 1, Outcome::flaky), result_on('b', 2, Outcome::passed), elsewhere});
  const auto standings = stage_standings(results);
  REQUIRE(standings.size() == 2);
  CHECK(standings[0].key == elsewhere.key);
  CHECK(flakiness_of(results, standings[0].key).failures == 0);
  CHECK(flakiness_of(results, standings[1].key).failures == 1);
  CHECK(flakiness_of(results, standings[1].key).attempts == 3);
}

}  // namespace proctor::testing
