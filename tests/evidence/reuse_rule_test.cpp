#include "evidence/reuse_rule.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

// Returns 0 if no pass may be reused.
RunId reusable_among(const std::vector<KeyedResult>& newest_first, std::optional<RunId> within = {}) {
  return choose_reusable_pass(newest_first, within, "present stamps").value_or(0);
}

}  // namespace

TEST_CASE("the newest pass is reused") {
  CHECK(reusable_among({}) == 0);
  CHECK(reusable_among({{2, Outcome::passed}, {1, Outcome::passed}}) == 2);
  CHECK(reusable_among({{2, Outcome::passed}, {1, Outcome::failed}}) == 2);
}

TEST_CASE("a later result that is no pass ends the reuse of a pass") {
  for (const Outcome later : {Outcome::failed, Outcome::timeout, Outcome::flaky, Outcome::skipped,
                              Outcome::xfailed, Outcome::xpassed, Outcome::unstable}) {
    CHECK(reusable_among({{2, later}, {1, Outcome::passed}}) == 0);
  }
}

TEST_CASE("a later run that gave the test no result leaves its pass reusable") {
  CHECK(
      reusable_among(
          {{4, Outcome::cancelled}, {3, Outcome::not_run}, {2, Outcome::reused, 1}, {1, Outcome::passed}}) ==
      1);
}

TEST_CASE("after changed sources or a shared failure, a pass is ignored but a failure counts") {
  for (const auto cause : {&KeyedResult::sources_changed, &KeyedResult::shared_failure}) {
    KeyedResult later{2, Outcome::passed};
    later.*cause = true;
    CHECK(reusable_among({later}) == 0);
    CHECK(reusable_among({later, {1, Outcome::passed}}) == 1);
    later.outcome = Outcome::failed;
    later.has_failed_attempt = true;
    CHECK(reusable_among({later, {1, Outcome::passed}}) == 0);
  }
}

TEST_CASE("an abandoned run's pass is reused only while the files have its stamps") {
  KeyedResult pass{.run = 2, .outcome = Outcome::passed, .abandoned = true, .stamps = "present stamps"};
  CHECK(reusable_among({pass}) == 2);
  pass.stamps = "older stamps";
  CHECK(reusable_among({pass}) == 0);
  CHECK(reusable_among({pass, {1, Outcome::passed}}) == 1);
}

TEST_CASE("reuse from one run takes only what that run passed or reused") {
  const std::vector<KeyedResult> results{
      {4, Outcome::passed}, {3, Outcome::reused, 1}, {2, Outcome::passed}, {1, Outcome::passed}};
  CHECK(reusable_among(results, 2) == 2);
  CHECK(reusable_among(results, 3) == 1);
  CHECK(reusable_among(results, 9) == 0);
  CHECK(reusable_among({{2, Outcome::failed}, {1, Outcome::passed}}, 1) == 0);
}

}  // namespace proctor::testing
