#include "record/metric_list.hpp"

#include "record/attempt_report.hpp"
#include "record/rules.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

Attempt under_floor_of_100(Attempt attempt) {
  apply_floors(attempt, {{.test = "*", .metric = "copy", .gpu = "*", .least = 100}}, "t", {"H100"});
  return attempt;
}

Outcome outcome_with(const MetricList& metrics) {
  return under_floor_of_100({.outcome = Outcome::passed, .metrics = metrics.all()}).outcome;
}

}  // namespace

TEST_CASE("a metric is found behind progress, colours and another metric") {
  for (const char* line :
       {"..proctor-metric: copy 3", "50%\rproctor-metric: copy 3 GB per s\r",
        "\x1B[0mproctor-metric:\tcopy\t3", "proctor-metric: bus 9proctor-metric: copy 3"}) {
    MetricList metrics;
    metrics.read_line(line);
    REQUIRE_FALSE(metrics.all().empty());
    CHECK(metrics.all().back().name == "copy");
    CHECK(metrics.all().back().value == 3);
  }
}

TEST_CASE("after a thousand metrics, the lowest of each name is kept") {
  MetricList metrics;
  for (int value = 3000; value >= 100; --value) {
    metrics.add({"copy", static_cast<double>(value)});
  }
  metrics.add({"copy", 500});
  CHECK(metrics.all().size() == 1001);
  CHECK(metrics.all().back().value == 100);
  CHECK(outcome_with(metrics) == Outcome::passed);
  metrics.read_line("proctor-metric: copy nan");
  metrics.add({"copy", 200});
  CHECK(outcome_with(metrics) == Outcome::failed);
}

TEST_CASE("after a thousand metrics, the highest of each name is kept too") {
  MetricList metrics;
  for (int count = 0; count < 1000; ++count) {
    metrics.add({"other", 1});
  }
  for (const double value : {5, 9, 2, 7, 12, 1, 3}) {
    metrics.add({"copy", value});
  }
  REQUIRE(metrics.all().size() == 1002);
  CHECK(metrics.all()[1000].value == 1);
  CHECK(metrics.all()[1001].value == 12);
}

TEST_CASE("a floor fails if metrics had to be dropped") {
  MetricList metrics;
  metrics.add({"copy", 500});
  for (size_t name = 0; name < MetricList::k_most_names; ++name) {
    metrics.add({std::to_string(name), 1});
  }
  CHECK(outcome_with(metrics) == Outcome::failed);
}

TEST_CASE("a floor judges a rank's metric that the launcher has lost") {
  AttemptReport report{.attempt = {.metrics = {{"copy", 150}}}, .launcher_outcome = Outcome::passed};
  for (const double value : {150, 3}) {
    report.ranks.push_back(
        {.started = true,
         .finished = true,
         .report = {.attempt = {.outcome = Outcome::passed, .metrics = {{"copy", value}}}}});
  }
  CHECK(under_floor_of_100(judge_attempt(report, "t", {})).reason.starts_with("copy is 3, below"));
}

}  // namespace proctor::testing
