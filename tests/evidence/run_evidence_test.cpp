#include "evidence/run_evidence.hpp"

#include "support/catch.hpp"
#include "support/fake_clock.hpp"
#include "support/fake_evidence.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

using Kind = StoredResult::Kind;

constexpr TestRef k_first{0, 0};
constexpr TestRef k_second{0, 1};

// Plays the scheduler's part in a series of runs of one plan.
struct EvidenceScene {
  explicit EvidenceScene(const Files& files = {.config = "runners: [{match: '*.py', kind: pytest}]",
                                               .stages = "- {name: CPU-X, list: plain}",
                                               .plain = "a.py\nb.py"})
      : catalog(load(files)), plan(plan_of(catalog)) {
    next_run();
  }

  // The earlier run is left as if it had been killed.
  void next_run() {
    clock.advance(Seconds(1));
    ledger.emplace(std::vector<Listener*>{});
    ledger->emit(opening_event({.id = ++runs, .reuse = true}, plan));
    evidence.emplace(ReuseSources{plan, inventory, inputs, store, clock, reuse_policy(catalog, {}, nullptr),
                                  [](const StageDefinition&) { return true; }},
                     *ledger);
  }
  void attempt(TestRef test, const Attempt& ended, size_t worker = 0) {
    evidence->attempt_starts(test);
    clock.advance(Seconds(1));
    evidence->attempt_ended(worker, test, ended, std::nullopt);
    ledger->emit(AttemptFinished{test, ended});
  }
  void run(TestRef test, const Attempt& ended = {.outcome = Outcome::passed}, size_t worker = 0) {
    attempt(test, ended, worker);
    TestResult result{ended.outcome, ended.reason};
    evidence->test_ended(test, result, false);
    ledger->emit(TestFinished{test, result});
  }
  const TestResult& result(TestRef test) const { return ledger->record().test(test).result; }
  // What a new run does with each test.
  std::string next_outcomes() {
    next_run();
    std::string text;
    for (size_t stage = 0; stage < plan.stages.size(); ++stage) {
      CHECK(evidence->prepare(stage));
      for (size_t test = 0; test < plan.stages[stage].tests.size(); ++test) {
        const auto taken = evidence->result_without_running({stage, test});
        text.append(text.empty() ? "" : " ").append(taken ? to_string(taken->outcome) : "runs");
      }
    }
    return text;
  }

  Catalog catalog;
  Plan plan;
  Inventory inventory;
  FakeInputs inputs;
  FakeEvidenceStore store;
  FakeClock clock;
  RunId runs = 0;
  std::optional<Ledger> ledger;
  std::optional<RunEvidence> evidence;
};

Files step_and_tests(const std::string& keys) {
  return {.stages = "- {name: CPU-B, run: make" + keys + "}\n- {name: CPU-X, list: plain, needs: CPU-B}",
          .plain = "a\nb"};
}

}  // namespace

TEST_CASE("a skip and an expected failure are reused with their own outcomes, and a flaky pass is not") {
  EvidenceScene scene;
  scene.run(k_first);
  scene.run(k_second, {.outcome = Outcome::skipped, .reason = "no model"});
  CHECK(scene.next_outcomes() == "reused skipped");
  CHECK(scene.evidence->result_without_running(k_second)->reason == "skipped in run 1: no model");
  scene.run(k_first, {.outcome = Outcome::flaky});
  scene.run(k_second, {.outcome = Outcome::xfailed});
  CHECK_FALSE(scene.result(k_first).fingerprint.empty());
  CHECK(scene.next_outcomes() == "runs xfailed");
}

TEST_CASE("a failed attempt is stored before its test has finished, even if the inputs have changed") {
  EvidenceScene scene;
  scene.run(k_first);
  scene.run(k_second);
  scene.next_run();
  scene.inputs.changed = "a.c changed";
  scene.attempt(k_first, {.outcome = Outcome::failed});
  scene.inputs.changed.reset();
  CHECK(scene.next_outcomes() == "runs reused");
}

TEST_CASE("a pass waits for the teardown of its process") {
  EvidenceScene scene;
  scene.run(k_first, {.outcome = Outcome::passed, .teardown = Teardown::awaited});
  CHECK(scene.store.count(Kind::proof) == 0);
  SECTION("which comes with a later test, even one that fails") {
    scene.run(k_second, {.outcome = Outcome::failed});
    CHECK_FALSE(scene.result(k_first).fingerprint.empty());
    CHECK(scene.next_outcomes() == "reused runs");
    return;
  }
  SECTION("another worker's process does not count") {
    scene.run(k_second, {.outcome = Outcome::passed}, 1);
    CHECK(scene.next_outcomes() == "runs reused");
    return;
  }
  SECTION("the process dies") {
    scene.run(k_second, {.outcome = Outcome::failed, .teardown = Teardown::lost});
  }
  SECTION("the worker is lost") {
    scene.run(k_second, {.outcome = Outcome::not_run});
  }
  SECTION("the run is killed") {
    scene.ledger->emit(RunFinished{.abandoned = true});
  }
  CHECK(scene.result(k_first).fingerprint.empty());
  CHECK(scene.result(k_first).unconfirmed);
  CHECK(scene.next_outcomes() == "runs runs");
}

TEST_CASE("a failed teardown counts against the older passes of every test in its process") {
  EvidenceScene scene;
  scene.run(k_first);
  scene.next_run();
  scene.run(k_first, {.outcome = Outcome::passed, .teardown = Teardown::awaited});
  scene.run(k_second, {.outcome = Outcome::failed, .ran = false, .shared_failure = true});
  CHECK(scene.next_outcomes() == "runs runs");
}

TEST_CASE("an input that changes takes away the fingerprints of the run's passes") {
  EvidenceScene scene;
  scene.run(k_first);
  scene.run(k_second, {.outcome = Outcome::failed});
  scene.inputs.changed = "a.c changed";
  scene.evidence->finish();
  CHECK(scene.result(k_first).fingerprint.empty());
  CHECK(scene.result(k_first).doubt == "a.c changed");
  CHECK_FALSE(scene.result(k_second).fingerprint.empty());
  CHECK(scene.store.count(Kind::proof) == 0);
}

TEST_CASE("a pass is not stored before the inputs have been looked at") {
  EvidenceScene scene;
  scene.inputs.puts_off_looking = true;
  scene.run(k_first);
  scene.evidence->tick();
  CHECK(scene.store.count(Kind::proof) == 0);
  scene.evidence->finish();
  CHECK(scene.store.count(Kind::proof) == 1);
}

TEST_CASE("a pass has no fingerprint if it does not stand for a usual run") {
  EvidenceScene scene;
  Attempt pass{.outcome = Outcome::passed};
  scene.evidence->attempt_starts(k_first);
  SECTION("its program was written meanwhile") {
    scene.inputs.program.stamp = "later";
  }
  SECTION("it measured coverage") {
    pass.needs_closing = true;
  }
  SECTION("a flag altered it") {
    scene.plan.partial_flags = {GENERATE("--any-gpu", "--ignore-waivers", "--exclude-test")};
  }
  scene.run(k_first, pass);
  CHECK(scene.result(k_first).fingerprint.empty());
  CHECK_FALSE(scene.result(k_first).doubt.empty());
  CHECK(scene.store.count(Kind::proof) == 0);
}

TEST_CASE("a test that must run is not reused, and a stage waits for its probe") {
  EvidenceScene scene;
  scene.run(k_first);
  scene.run(k_second);
  scene.plan.stages[0].tests[0].must_run = true;
  CHECK(scene.next_outcomes() == "runs reused");
  scene.inputs.probe_output.reset();
  CHECK_FALSE(scene.evidence->prepare(0));
}

TEST_CASE("a step without outputs is reused only when nothing behind it has work") {
  EvidenceScene scene(step_and_tests(""));
  scene.run({0, 0});
  scene.run({1, 0});
  CHECK(scene.next_outcomes() == "runs reused runs");
  scene.run({1, 1});
  CHECK(scene.next_outcomes() == "reused reused reused");
}

TEST_CASE("a test whose pass stops counting after its step was left out does not run without the build") {
  EvidenceScene scene(step_and_tests(""));
  for (const TestRef test : {TestRef{0, 0}, {1, 0}, {1, 1}}) {
    scene.run(test);
  }
  scene.next_run();
  REQUIRE(scene.evidence->result_without_running({0, 0}));
  scene.store.lost = scene.clock.wall_time();
  CHECK(scene.evidence->result_without_running({1, 0})->outcome == Outcome::not_run);
}

TEST_CASE("a step's outputs are put back in place of running it, from the latest run that has them") {
  EvidenceScene scene(step_and_tests(", outputs: [build]"));
  scene.run({0, 0});
  scene.next_run();
  scene.run({0, 0});
  scene.inputs.kept.erase(2);
  CHECK(scene.next_outcomes() == "reused runs runs");
  CHECK(scene.inputs.log == Names{"keep CPU-B", "keep CPU-B", "put back CPU-B of 1"});
  scene.inputs.kept.clear();
  CHECK(scene.next_outcomes() == "runs runs runs");
}

TEST_CASE("a step that only gates is reused whatever runs behind it") {
  EvidenceScene scene(step_and_tests(", outputs: []"));
  scene.run({0, 0});
  CHECK(scene.next_outcomes() == "reused runs runs");
  CHECK(scene.inputs.log.empty());
}

}  // namespace proctor::testing
