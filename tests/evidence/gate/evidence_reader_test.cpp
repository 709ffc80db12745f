#include "evidence/gate/evidence_reader.hpp"

#include "evidence/gate/gate_plan.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"
#include "support/records.hpp"

namespace proctor::testing {
namespace {

// A pull request with one stage, whose runs are read into its history. No test has a fingerprint.
class ReadRuns {
 public:
  ReadRuns(const std::string& list, const std::string& waives = "")
      : m_catalog(load({.config = "runners: [{match: '*.py*', kind: pytest}]\n",
                        .stages = "- {name: CPU-One, list: plain}\n",
                        .plain = list,
                        .waives = waives})) {}

  // Returns the ids of the planned tests.
  Names plan(const SelectionFlags& flags = {}, bool retry = false) {
    const auto no_reuse = [](const Plan& planned) {
      ReuseForecast forecast;
      for (const PlannedStage& stage : planned.stages) {
        forecast.stages.emplace_back(stage.tests.size());
      }
      return forecast;
    };
    const auto make = [&](const PlanInputs& inputs) { return std::optional(plan_of(m_catalog, inputs)); };
    const GateRequest request{
        .content = {1, "head", "main", "base", "tree"}, .history = m_history, .retry = retry};
    m_plan = plan_of(m_catalog, {flags});
    m_requirements =
        plan_for_gate(m_plan, {flags}, m_catalog, {}, request, {make, no_reuse}).value().requirements;
    return m_plan.stages.empty() ? Names{} : test_ids(m_plan.stages.front());
  }

  // `closed` says whether a closing attempt has judged the coverage.
  GateState play(const std::vector<PlayedTest>& tests, bool closed = false) {
    RunRecord record = played_run({.id = ++m_runs, .partial_flags = m_plan.partial_flags}, tests);
    record.stages.front().tests.back().closed = closed;
    for (TestEvidence one : EvidenceReader(m_plan, m_requirements, false).results_of(record)) {
      one.position = m_runs;
      m_history.evidence.push_back(std::move(one));
    }
    return decide_gate(m_requirements, m_history).state;
  }

 private:
  Catalog m_catalog;
  Plan m_plan;
  Requirements m_requirements;
  GateHistory m_history;
  RunId m_runs = 0;
};

Attempt measuring_attempt() {
  Attempt attempt = pass_attempt();
  attempt.needs_closing = true;
  return attempt;
}

Attempt low_coverage_attempt() {
  Attempt attempt = fail_attempt("total of 50 is less than fail-under=90");
  attempt.part = k_closing_part;
  return attempt;
}

Attempt attempt_failing_in(const std::string& id) {
  Attempt attempt = fail_attempt("boom");
  attempt.cases = {{.id = id, .outcome = Outcome::failed}};
  return attempt;
}

}  // namespace

TEST_CASE("tests that add to a coverage total are proven only together") {
  ReadRuns runs("./a\n./b\n./plain\n");
  const PlayedTest plain{"./plain", {pass_attempt()}};
  const PlayedTest first{"./a", {measuring_attempt()}};
  runs.plan();
  SECTION("the total was never judged") {
    CHECK(runs.play({first, {"./b", {measuring_attempt()}}, plain}) == GateState::pending);
  }
  SECTION("it was too low") {
    CHECK(runs.play({first, {"./b", {measuring_attempt(), low_coverage_attempt()}}, plain}) ==
          GateState::failure);
  }
  SECTION("one of them failed") {
    Attempt failed = fail_attempt("boom");
    failed.needs_closing = true;
    CHECK(runs.play({first, {"./b", {failed}}, plain}, true) == GateState::failure);
  }
  REQUIRE(runs.plan({}, true) == Names{"./a", "./b"});
  CHECK(runs.play({first, {"./b", {measuring_attempt()}}}, true) == GateState::success);
}

TEST_CASE("a part of the tests that misses the coverage total neither fails nor proves anything") {
  ReadRuns runs("./a\n./b\n");
  runs.plan({.tests = {"./a"}});
  CHECK(runs.play({{"./a", {measuring_attempt(), low_coverage_attempt()}}}, true) == GateState::pending);
  CHECK(runs.plan({}, true) == Names{"./a", "./b"});
}

TEST_CASE("under --ignore-waivers, only a failure that no waiver covers stands") {
  ReadRuns runs("./skipped\n./expected\n./plain\n", "./skipped SKIP (bug)\n./expected XFAIL (bug)\n");
  REQUIRE(runs.plan({.ignore_waivers = true}) == Names{"./skipped", "./expected", "./plain"});
  const bool plain_fails = GENERATE(false, true);
  CHECK(runs.play({{"./skipped", {fail_attempt("boom")}},
                   {"./expected", {fail_attempt("boom")}},
                   {"./plain", {plain_fails ? fail_attempt("boom") : pass_attempt()}}}) ==
        (plain_fails ? GateState::failure : GateState::pending));
  CHECK(runs.plan({}, true) == (plain_fails ? Names{"./expected", "./plain"} : Names{"./expected"}));
}

TEST_CASE("under --ignore-waivers, an entry with a waived case can fail but is not proven") {
  ReadRuns runs("test_a.py\n", "test_a.py::test_waived SKIP (bug)\n");
  runs.plan({.ignore_waivers = true});
  CHECK(runs.play({{"test_a.py", {pass_attempt()}}}) == GateState::pending);
  CHECK(runs.play({{"test_a.py", {attempt_failing_in("test_a.py::test_waived")}}}) == GateState::pending);
  CHECK(runs.play({{"test_a.py", {attempt_failing_in("test_a.py::test_other")}}}) == GateState::failure);
  CHECK(runs.play({{"test_a.py", {pass_attempt()}}}) == GateState::failure);
}

}  // namespace proctor::testing
