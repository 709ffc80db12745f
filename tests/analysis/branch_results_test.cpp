#include "analysis/branch_results.hpp"

#include "record/metric_direction.hpp"
#include "record/rules.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

// The commits are "0" (the tip) to "19", and the change lacks the first two.
MetricBaseline baseline_among(std::vector<MeasuredPass> passes, const std::string& watched = "") {
  TargetBranch target{.name = "main", .fork_age = 2};
  for (size_t age = 0; age < 20; ++age) {
    target.commits[std::to_string(age)] = {age, age >= target.fork_age};
  }
  return baselines_from(std::move(passes), target, watched)[{}][""][{"copy", ""}];
}

MeasuredPass pass_on(int age, RunId run, double value, const std::string& branch = "main") {
  return {.branch = branch, .commit = std::to_string(age), .run = run, .metrics = {{"copy", value}}};
}

// Against a baseline of 100.
std::string breach_of(Floor floor, double value, const std::string& unit = "", size_t passes = 3) {
  floor.metric = "m";
  floor.gpu = "*";
  floor.where = {"p", 1};
  Attempt attempt{.outcome = Outcome::passed, .metrics = {{"m", value, unit}}};
  apply_floors(attempt, {floor}, "t", {"H100"}, {{{"m", unit}, {passes, 100, 100}}});
  return attempt.reason;
}

}  // namespace

TEST_CASE("a baseline comes from the ten newest commits, not from the newest runs") {
  std::vector<MeasuredPass> passes;
  for (int age = 2; age < 20; ++age) {
    passes.push_back(pass_on(age, age, age));
  }
  CHECK(baseline_among(passes).passes == 10);
  CHECK(baseline_among(passes).lowest == 6.5);
}

TEST_CASE("a baseline leaves out other branches and removed commits") {
  const std::vector passes{pass_on(0, 1, 10), pass_on(5, 2, 20), pass_on(5, 3, 90, "release/1"),
                           pass_on(99, 4, 1000)};
  CHECK(baseline_among(passes, "main").lowest == 15);
  CHECK(baseline_among(passes, "release/1").lowest == 90);
  CHECK(baseline_among(passes).lowest == 55);
}

TEST_CASE("the values of one run count as one pass") {
  const MetricBaseline baseline = baseline_among({pass_on(5, 1, 10), pass_on(5, 1, 30)});
  CHECK((baseline.passes == 1 && baseline.lowest == 10 && baseline.highest == 30));
}

TEST_CASE("a floor has a maximum, and a direction in which a metric regresses") {
  CHECK(breach_of({.most = 5}, 5).empty());
  CHECK(breach_of({.most = 5}, 6, "ms") == "m is 6 ms, above the maximum of 5 (p:1)");
  const Floor relative{.regression_percent = 10};
  CHECK(breach_of(relative, 90).empty());
  CHECK(breach_of(relative, 89) == "m is 89, more than 10% below its baseline of 100 (p:1)");
  CHECK(breach_of(relative, 1, "", 2).empty());
  for (const char* cost :
       {"ms", "us/token", "MiB", "s", "milliseconds", "usec", "\u00b5s", "\u03bcs", "minutes"}) {
    CHECK(breach_of(relative, 1, cost).empty());
    CHECK_FALSE(breach_of(relative, 111, cost).empty());
  }
  for (const char* rate : {"GB/s", "tokens/s", "MiB/ms", "GB/second", "MB/s/GPU", "%"}) {
    CHECK(breach_of(relative, 1000, rate).empty());
    CHECK_FALSE(breach_of(relative, 89, rate).empty());
  }
  CHECK_FALSE(breach_of({.regression_percent = 10, .better = Better::lower}, 111).empty());
}

TEST_CASE("a lone bound gives the direction, unless the unit contradicts it") {
  CHECK(breach_of({.most = 500, .regression_percent = 10}, 10).empty());
  CHECK_FALSE(breach_of({.most = 500, .regression_percent = 10}, 111, "ms").empty());
  CHECK_FALSE(breach_of({.least = 1, .regression_percent = 10}, 89, "GiB").empty());
  CHECK(breach_of({.most = 500, .regression_percent = 10}, 10, "tok/s") ==
        "m is 10 tok/s, but its unit and the floor's 'max' disagree about which way is worse; add 'better: "
        "higher' or 'better: lower' (p:1)");
  CHECK_FALSE(breach_of({.least = 1, .regression_percent = 10}, 900, "ms", 0).empty());
  CHECK(breach_of({.least = 1, .regression_percent = 10, .better = Better::lower}, 50, "ms").empty());
  CHECK(breach_of({.least = 1}, 900, "ms").empty());
}

TEST_CASE("the name of a metric gives the direction if nothing else does") {
  for (const char* cost : {"latency", "p99_Latency", "step.ms", "time_per_token", "val-loss"}) {
    CHECK(better_direction({}, {.name = cost}) == Better::lower);
    CHECK(better_direction({.least = 1}, {.name = cost}) == Better::higher);
  }
  for (const char* score : {"accuracy", "tokens_per_ms", "lossless", "bus"}) {
    CHECK(better_direction({}, {.name = score}) == Better::higher);
  }
}

}  // namespace proctor::testing
