#include <algorithm>

#include "evidence/explain_reuse.hpp"
#include "evidence/run_evidence.hpp"
#include "evidence/stage_inputs.hpp"
#include "support/catch.hpp"
#include "support/fake_clock.hpp"
#include "support/fake_evidence.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

constexpr TestRef k_observed{0, 0};

// Plays the scheduler's part in runs of one observed test, in a checkout with the files a, b and c.
struct ObservedScene {
  ObservedScene() { set_files("111"); }

  void set_files(const std::string& contents) {
    inputs.checkout = input_files_of({{"a", contents[0]}, {"b", contents[1]}, {"c", contents[2]}});
  }
  ReuseSources sources(const ReuseScope& scope) {
    return {plan,
            inventory,
            inputs,
            store,
            clock,
            reuse_policy(catalog, scope, nullptr),
            [](const StageDefinition&) { return true; }};
  }
  ObservedAccess reading(const std::vector<std::string>& paths) {
    ObservedAccess observation{.read = paths};
    for (const std::string& path : paths) {
      observation.changed_ns.push_back(inputs.view({})->state(path).changed_ns);
    }
    return observation;
  }
  // The run reuses nothing. `meanwhile` happens after the test has started.
  TestResult run(
      const ObservedAccess& observation, Outcome outcome = Outcome::passed, const ReuseScope& scope = {},
      const std::function<void()>& meanwhile = [] {}) {
    clock.advance(Seconds(1));
    Ledger ledger(std::vector<Listener*>{});
    ledger.emit(opening_event({.id = ++runs}, plan));
    RunEvidence evidence(sources(scope), ledger);
    REQUIRE(evidence.prepare(0));
    REQUIRE_FALSE(evidence.result_without_running(k_observed));
    evidence.attempt_starts(k_observed);
    meanwhile();
    clock.advance(Seconds(1));
    evidence.observed(k_observed, 0, observation);
    evidence.attempt_ended(0, k_observed, {.outcome = outcome}, std::nullopt);
    ledger.emit(AttemptFinished{k_observed, {.outcome = outcome}});
    TestResult result{outcome};
    evidence.test_ended(k_observed, result, false);
    evidence.finish();
    return result;
  }
  ReuseExplanation why(const ReuseScope& scope = {}) {
    ReuseDecider decider(sources(scope));
    return explain_reuse(decider, k_observed);
  }
  bool is_reused(const ReuseScope& scope = {}) { return why(scope).forecast.reused; }

  Catalog catalog =
      load({.config = "inputs: {observe: true}", .stages = "- {name: CPU-X, list: plain}", .plain = "t"});
  Plan plan = plan_of(catalog);
  Inventory inventory;
  FakeInputs inputs;
  FakeEvidenceStore store;
  FakeClock clock;
  RunId runs = 0;
};

ReuseScope pull_scope(const std::string& owner) {
  return {.owner = owner, .trusted = {"main"}};
}

}  // namespace

TEST_CASE("a stage is observed only if every version of the settings says so") {
  Catalog catalog = load({.config = "inputs: {observe: true}",
                          .stages = "- {name: CPU-A, list: plain}\n"
                                    "- {name: CPU-B, list: plain, inputs: {observe: false}}\n"
                                    "- {name: CPU-C, run: make}",
                          .plain = "t"});
  CHECK(observes(catalog, catalog.definitions[0]));
  CHECK_FALSE(observes(catalog, catalog.definitions[1]));
  CHECK_FALSE(observes(catalog, catalog.definitions[2]));
  catalog.config.policy.inputs.emplace_back();
  CHECK_FALSE(observes(catalog, catalog.definitions[0]));
}

TEST_CASE("an observed pass holds until a path that it read has changed") {
  ObservedScene scene;
  CHECK(scene.why().forecast.reach == Reach::no_observation);
  scene.run(scene.reading({"a"}));
  scene.set_files("122");
  CHECK(scene.is_reused());
  CHECK(scene.why().forecast.reach == Reach::unreached);
  scene.set_files("222");
  CHECK_FALSE(scene.is_reused());
  CHECK(scene.why().forecast.reach == Reach::reached);
}

TEST_CASE("an observed pass grows old like any other") {
  ObservedScene scene;
  scene.run(scene.reading({"a"}));
  scene.clock.advance(std::chrono::days(k_default_reuse_days));
  CHECK(scene.why().sentence == "runs again, because its result in run 1 is older than reuse_days (7)");
}

TEST_CASE("under doubt the whole inputs count, and the reason is kept") {
  ObservedScene scene;
  scene.run({.doubt = "it used io_uring"});
  CHECK(scene.why().sentence ==
        "is reused from run 1, with the outcome passed; its stage's whole inputs count, because in run 1 it "
        "used io_uring");
  scene.set_files("112");
  CHECK_FALSE(scene.is_reused());
}

TEST_CASE("a pass proves nothing if a path is no longer what the test saw") {
  ObservedScene scene;
  scene.inputs.ignored = {{"dir/data", '1'}};
  ObservedAccess seen = scene.reading({"dir/data"});
  std::string expected;
  SECTION("a file that it read") {
    scene.inputs.ignored["dir/data"] = '2';
    expected = "dir/data changed";
  }
  SECTION("a path that it missed") {
    seen.missing = {"new"};
    scene.inputs.ignored["new"] = '1';
    expected = "new appeared";
  }
  SECTION("a name that it listed") {
    seen.listed = {"dir"};
    seen.names = {{"data", "gone"}};
    expected = "dir/gone went away";
  }
  CHECK(scene.run(seen).doubt == expected + " while the test that looked at it ran");
  CHECK(scene.store.count(StoredResult::Kind::proof) == 0);
}

TEST_CASE("a failure ends the observed passes that held, and no others") {
  ObservedScene scene;
  scene.run(scene.reading({"a"}), Outcome::passed, {.owner = "main"});
  SECTION("it was in doubt, in another owner's run") {
    scene.set_files("121");
    scene.run({.doubt = "it used io_uring"}, Outcome::flaky, {.owner = "pull/1"});
    scene.set_files("111");
    CHECK_FALSE(scene.is_reused({.owner = "main"}));
  }
  SECTION("a change to what the test read has caused it") {
    scene.set_files("211");
    CHECK_FALSE(scene.run(scene.reading({"a"}), Outcome::failed, pull_scope("pull/1")).reuse_missed);
    scene.set_files("111");
    CHECK(scene.is_reused({.owner = "main"}));
  }
}

TEST_CASE("an observed pass does not outrank a failure that it overlaps") {
  ObservedScene scene;
  scene.run(scene.reading({"a"}), Outcome::passed, {}, [&] {
    scene.set_files("121");
    scene.run(scene.reading({"b"}), Outcome::failed);
    scene.set_files("111");
  });
  scene.set_files("131");
  CHECK_FALSE(scene.is_reused());
}

TEST_CASE("a pull request uses its target's observations and its own, and gives none to anyone else") {
  ObservedScene scene;
  scene.run(scene.reading({"a", "b"}), Outcome::passed, {.owner = "main"});
  scene.set_files("112");
  CHECK(scene.is_reused(pull_scope("pull/1")));
  CHECK_FALSE(scene.is_reused({.owner = "group", .trusted = {"main"}, .unobserved = {"main"}}));
  scene.set_files("121");
  scene.run({}, Outcome::passed, pull_scope("pull/1"));
  CHECK(scene.is_reused(pull_scope("pull/1")));
  CHECK_FALSE(scene.is_reused(pull_scope("pull/2")));
  CHECK_FALSE(scene.is_reused({.owner = "main"}));
  scene.set_files("131");
  CHECK_FALSE(scene.run({}, Outcome::failed, {.owner = "main"}).reuse_missed);
}

TEST_CASE("a pass that rests on reused parts is none for whoever needs it to have run at the whole inputs") {
  ObservedScene scene;
  const ReuseScope group{.owner = "group", .trusted = {"pull/1"}, .unobserved = {"pull/1"}};
  scene.run(scene.reading({"a"}), Outcome::passed, {.owner = "pull/1"});
  CHECK(scene.is_reused(group));
  for (auto& [fingerprint, results] : scene.store.results) {
    std::ranges::for_each(results, [](StoredResult& result) { result.oldest = result.time; });
  }
  CHECK(scene.is_reused({.owner = "pull/1"}));
  CHECK_FALSE(scene.is_reused(group));
}

TEST_CASE("the audit counts a failure that observed reuse would have called a pass") {
  ObservedScene scene;
  const ReuseScope main{.owner = "main"};
  scene.run(scene.reading({"a"}), Outcome::passed, main);
  SECTION("at the same whole inputs, the test is only flaky") {
    CHECK_FALSE(scene.run(scene.reading({"a"}), Outcome::failed, main).reuse_missed);
    CHECK(scene.why(main).forecast.reach == Reach::unreached);
    return;
  }
  scene.set_files("121");
  SECTION("a pull request turns observation off only for itself") {
    CHECK(scene.run(scene.reading({"a"}), Outcome::failed, pull_scope("pull/1")).reuse_missed == 1);
    CHECK(scene.why(pull_scope("pull/1")).forecast.reach == Reach::turned_off);
    CHECK(scene.why(main).forecast.reach == Reach::unreached);
  }
  SECTION("the target turns it off for its pull requests too") {
    CHECK(scene.run(scene.reading({"a"}), Outcome::failed, main).reuse_missed == 1);
    scene.run(scene.reading({"a"}), Outcome::passed, main);
    CHECK(scene.is_reused(pull_scope("pull/1")));
    scene.set_files("122");
    CHECK_FALSE(scene.is_reused(pull_scope("pull/1")));
    CHECK(scene.why(pull_scope("pull/1")).miss.value().run == 2);
  }
}

}  // namespace proctor::testing
