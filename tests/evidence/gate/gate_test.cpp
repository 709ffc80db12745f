#include "evidence/gate/gate.hpp"

#include <algorithm>
#include <functional>

#include "support/catch.hpp"
#include "support/property.hpp"

namespace proctor::testing {
namespace {

// Pull request 1 is tested on the tree "now". It requires `a` and `b`, whose fingerprints there are "a2" and
// "b2". `multi` is not required.
struct GateScene {
  Requirements requirements{
      .content = {1, "head", "main", "base", "now"},
      .tests = {{.key = {"S", "a"}, .fingerprint = "a2", .required = true, .needs_gpu = true},
                {.key = {"S", "b"}, .fingerprint = "b2", .required = true, .needs_gpu = true},
                {.key = {"M", "multi"}, .fingerprint = "m2", .on_target = true}}};
  GateHistory history;
  Circumstances circumstances;

  GateTest& test(const std::string& name) {
    return *std::ranges::find(requirements.tests, name, [](const GateTest& one) { return one.key.test; });
  }

  // A fingerprint that ends in 1 is from an earlier push.
  TestEvidence& add(const std::string& name, const std::string& fingerprint, Outcome outcome,
                    size_t attempts = 1) {
    PullContent content = requirements.content;
    if (fingerprint.ends_with('1')) {
      content.head = content.tree = "earlier";
    }
    const auto position = static_cast<std::int64_t>(history.evidence.size()) + 1;
    return history.evidence.emplace_back(
        TestEvidence{.key = {name == "multi" ? "M" : "S", name},
                     .content = content,
                     .run = position,
                     .position = position,
                     .fingerprint = fingerprint,
                     .outcome = outcome,
                     .attempts = attempts,
                     .passes = outcome == Outcome::passed ? attempts : 0,
                     .failures = is_failure(outcome) ? attempts : 0,
                     .error = is_failure(outcome) ? std::optional(error("boom")) : std::nullopt});
  }
  TestEvidence& pass(const std::string& name, const std::string& fingerprint, size_t attempts = 1) {
    return add(name, fingerprint, Outcome::passed, attempts);
  }
  TestEvidence& fail(const std::string& name, const std::string& fingerprint) {
    return add(name, fingerprint, Outcome::failed);
  }
  void reuse(const std::string& name, const std::string& fingerprint) {
    add(name, fingerprint, Outcome::reused, 0).reused = true;
  }
  static ErrorFingerprint error(const std::string& text) { return {.text = text, .marks = {text}}; }

  Gate decide() const { return decide_gate(requirements, history, circumstances); }
};

struct GateRow {
  const char* name;
  GateState expected;
  std::function<void(GateScene&)> play;
};

// In each row, `b` has passed already.
void check_gate_rows(const std::vector<GateRow>& rows) {
  for (const GateRow& row : rows) {
    GateScene scene;
    scene.pass("b", "b2");
    row.play(scene);
    INFO(row.name);
    CHECK(scene.decide().state == row.expected);
  }
}

}  // namespace

TEST_CASE("the proofs name the run of each required test that is not missing") {
  GateScene scene;
  scene.pass("a", "a1");
  scene.pass("multi", "m2");
  scene.pass("b", "b2", 0).reused = true;
  const auto proofs = list_proofs(scene.requirements, scene.history);
  REQUIRE(proofs.size() == 1);
  CHECK(proofs[0].key.test == "b");
  CHECK(proofs[0].run == 3);
  CHECK(proofs[0].outcome == Outcome::reused);
  CHECK(scene.decide().missing == std::vector<TestKey>{{"S", "a"}});
}

TEST_CASE("the gate is green when every required test is proven for its fingerprint") {
  using enum GateState;
  check_gate_rows({
      {"a test is missing", pending, [](GateScene& /*s*/) {}},
      {"two runs add up", success, [](GateScene& s) { s.pass("a", "a2"); }},
      {"a reused pass", success, [](GateScene& s) { s.reuse("a", "a2"); }},
      {"an expected failure", success, [](GateScene& s) { s.add("a", "a2", Outcome::xfailed); }},
      {"an unstable test", success, [](GateScene& s) { s.add("a", "a2", Outcome::unstable); }},
      {"a skip beside a pass", success, [](GateScene& s) { s.add("a", "a2", Outcome::skipped); }},
      {"a GPU stage that only skipped", error,
       [](GateScene& s) {
         s.history = {};
         s.add("a", "a2", Outcome::skipped);
         s.add("b", "b2", Outcome::skipped);
       }},
      {"a CPU stage that only skipped", success,
       [](GateScene& s) {
         s.history = {};
         s.test("a").needs_gpu = s.test("b").needs_gpu = false;
         s.add("a", "a2", Outcome::skipped);
         s.add("b", "b2", Outcome::skipped);
       }},
      {"a pass of other code", pending, [](GateScene& s) { s.pass("a", "a1"); }},
      {"a pass on this tree, in another environment", pending, [](GateScene& s) { s.pass("a", "a3"); }},
      {"a run knows better than its forecast", success,
       [](GateScene& s) { s.pass("a", "a3").forecast = "a2"; }},
      {"no fingerprint, on this tree", success, [](GateScene& s) { s.pass("a", ""); }},
      {"no fingerprint, on another tree", pending,
       [](GateScene& s) {
         TestEvidence& one = s.pass("a", "");
         one.content.tree = "other";
         one.forecast = "a2";
       }},
      {"a part of the entry", pending, [](GateScene& s) { s.pass("a", "").whole = false; }},
      {"one of two shares", pending,
       [](GateScene& s) {
         s.test("a").key.shares = 2;
         s.requirements.tests.push_back({.key = {"S", "a", 1, 2}, .required = true});
         s.pass("a", "a2").key.shares = 2;
       }},
      {"a pass that is too old", pending,
       [](GateScene& s) { s.pass("a", "a2").time = WallTime(std::chrono::seconds(-1)); }},
      {"another pull request's pass", pending,
       [](GateScene& s) {
         s.pass("a", "a2").content = {2, "its head", "main", "base", "now"};
       }},
      {"even if that has the same head", pending, [](GateScene& s) { s.pass("a", "a2").content.pull = 2; }},
      {"a result under a waiver that is gone", pending,
       [](GateScene& s) { s.add("a", "", Outcome::xfailed).waivers = "w"; }},
      {"under one that is still there", success,
       [](GateScene& s) { s.test("a").waivers = s.add("a", "", Outcome::xfailed).waivers = "w"; }},
      {"a pass from before a waiver", success,
       [](GateScene& s) {
         s.pass("a", "");
         s.test("a").waivers = "w";
       }},
      {"a pass against another target", pending,
       [](GateScene& s) { s.pass("a", "a2").content.branch = "lax"; }},
      {"no full run can be planned", error,
       [](GateScene& s) {
         s.pass("a", "a2");
         s.requirements.has_errors = true;
       }},
  });
}

TEST_CASE("a failure stands until its test passes later, or is waived or removed") {
  using enum GateState;
  const auto proven = [](const std::function<void(GateScene&)>& play) {
    return [play](GateScene& s) {
      s.pass("a", "a2");
      play(s);
    };
  };
  check_gate_rows({
      {"after a pass", failure, proven([](GateScene& s) { s.fail("a", "a2"); })},
      {"a timeout", failure, proven([](GateScene& s) { s.add("a", "a2", Outcome::timeout); })},
      {"in a part of the entry", failure, proven([](GateScene& s) { s.fail("a", "").whole = false; })},
      {"not required", failure, proven([](GateScene& s) { s.fail("multi", "m2"); })},
      {"from an earlier push", failure, proven([](GateScene& s) { s.fail("multi", "m1"); })},
      {"it passes on new code", success, proven([](GateScene& s) {
         s.fail("multi", "m1");
         s.pass("multi", "m2");
       })},
      {"it passed on a push in between", success, proven([](GateScene& s) {
         s.fail("multi", "m01");
         s.pass("multi", "m1");
       })},
      {"a reused pass is no later pass", failure,
       [](GateScene& s) {
         s.fail("a", "a1");
         s.reuse("a", "a2");
       }},
      {"nor is the pass of a part", failure, proven([](GateScene& s) {
         s.fail("a", "a2");
         s.pass("a", "").whole = false;
       })},
      {"nor a skip on the same code", failure,
       [](GateScene& s) {
         s.fail("a", "a2");
         s.add("a", "a2", Outcome::skipped);
       }},
      {"new code may skip it", success,
       [](GateScene& s) {
         s.fail("a", "a1");
         s.add("a", "a2", Outcome::skipped);
       }},
      {"its fingerprint comes back", failure, proven([](GateScene& s) {
         s.fail("multi", "m2");
         s.pass("multi", "m1");
       })},
      {"its expected fingerprint comes back", failure, proven([](GateScene& s) {
         TestEvidence& one = s.fail("multi", "");
         one.content.tree = "other";
         one.forecast = "m2";
         s.pass("multi", "m1");
       })},
      {"in another pull request", failure,
       proven([](GateScene& s) { s.fail("multi", "m2").content.pull = 2; })},
      {"whose own later pass does not clear it here", failure, proven([](GateScene& s) {
         s.fail("multi", "m1").content.pull = 2;
         s.pass("multi", "m2").content.pull = 2;
       })},
      {"an expected failure cleared it, under a waiver that is gone", failure, proven([](GateScene& s) {
         s.fail("multi", "m01");
         s.add("multi", "m1", Outcome::xfailed).waivers = "w";
       })},
      {"in the stage that the test has come from", failure, proven([](GateScene& s) {
         s.fail("multi", "m1").key.stage = "Old";
         s.requirements.gone = s.test("multi").former = {{"Old", "multi"}};
       })},
      {"unless it had passed there since", success, proven([](GateScene& s) {
         s.fail("multi", "m01").key.stage = "Old";
         s.pass("multi", "m1").key.stage = "Old";
         s.requirements.gone = s.test("multi").former = {{"Old", "multi"}};
       })},
      {"a third one with another target does not clear it", failure, proven([](GateScene& s) {
         s.fail("multi", "m2");
         s.pass("multi", "m2").content = {3, "head", "lax", "x", "now"};
       })},
      {"of a test that the requirements do not know", failure,
       proven([](GateScene& s) { s.fail("new", "n2"); })},
      {"unless it came from a borrowed list", success,
       proven([](GateScene& s) { s.fail("qa", "").borrowed = true; })},
      {"removed or skipped", success, proven([](GateScene& s) {
         s.fail("old", "o1");
         s.requirements.gone = {{"S", "old"}};
       })},
      {"waived as XFAIL", success, proven([](GateScene& s) {
         s.fail("multi", "m1");
         s.test("multi").waived = true;
       })},
      {"in spite of XFAIL", failure, proven([](GateScene& s) {
         s.add("multi", "m2", Outcome::timeout).waived = true;
         s.test("multi").waived = true;
       })},
      {"after the number of shards has changed", failure, proven([](GateScene& s) {
         s.fail("multi", "m1").key = {"M", "multi", 2, 3};
       })},
      {"an infrastructure fault", success,
       proven([](GateScene& s) { s.add("multi", "m2", Outcome::not_run); })},
  });
}

TEST_CASE("a test that is not required may fail as it does on the target") {
  GateScene scene;
  scene.pass("a", "a2");
  scene.pass("b", "b2");
  scene.fail("multi", "m2");
  const auto with = [&](const TargetResult& result) {
    scene.history.target = {result};
    return scene.decide();
  };
  CHECK(scene.decide().standing.at(0).awaits_target);
  CHECK(with({"older", "M", "multi", GateScene::error("boom")}).standing.at(0).awaits_target);
  CHECK_FALSE(with({"base", "M"}).standing.at(0).awaits_target);
  CHECK_FALSE(with({"base", "M", "multi", GateScene::error("other")}).standing.at(0).awaits_target);
  const Gate excused = with({"base", "M", "multi", GateScene::error("boom")});
  CHECK((excused.state == GateState::success && excused.excused.size() == 1));
  scene.test("multi").required = true;
  CHECK(scene.decide().state == GateState::failure);
}

TEST_CASE("a pass after a failure is flaky only on the same fingerprint") {
  GateScene scene;
  scene.fail("b", "b1");
  scene.pass("b", "b2");
  scene.fail("a", "a2");
  scene.fail("a", "a2");
  scene.pass("a", "a2");
  const Gate gate = scene.decide();
  CHECK(gate.state == GateState::success);
  REQUIRE(gate.flaky.size() == 1);
  CHECK((gate.flaky.front().key.test == "a" && gate.flaky.front().tally == PassTally{1, 2}));
}

TEST_CASE("an unwaived or added test must pass every one of its repeats") {
  using enum GateState;
  const auto changed = [](const std::function<void(GateScene&)>& play) {
    return [play](GateScene& s) {
      s.test("a").repeats = 3;
      play(s);
    };
  };
  check_gate_rows({
      {"three passes", success, changed([](GateScene& s) { s.pass("a", "a2", 3); })},
      {"two passes", pending, changed([](GateScene& s) { s.pass("a", "a2", 2); })},
      {"two of them on other code", pending, changed([](GateScene& s) {
         s.pass("a", "a1", 2);
         s.pass("a", "a2");
       })},
      {"the target's pass", pending, changed([](GateScene& s) { s.reuse("a", "a2"); })},
      {"its own passes from another tree", success, changed([](GateScene& s) {
         s.pass("a", "a2", 3).content.tree = "other";
         s.reuse("a", "a2");
       })},
      {"one failure among many passes", failure, changed([](GateScene& s) {
         s.fail("a", "a2");
         s.pass("a", "a2", 30);
       })},
      {"the same without a fingerprint", failure, changed([](GateScene& s) {
         s.fail("a", "");
         s.pass("a", "", 30);
       })},
      {"a rerun inside the framework", failure, changed([](GateScene& s) {
         TestEvidence& one = s.pass("a", "a2", 3);
         one.outcome = Outcome::flaky;
         one.failures = 1;
       })},
      {"a fix", success, changed([](GateScene& s) {
         s.fail("a", "a1");
         s.pass("a", "a2", 3);
       })},
  });
}

TEST_CASE("code on which an observed fingerprint holds is the same code, whatever else has changed") {
  GateScene scene;
  scene.pass("b", "b2");
  scene.fail("a", "a1").observed = {"failing"};

  SECTION("a failure stands again when what it read comes back") {
    scene.pass("a", "fixed1").observed = {"passing"};
    scene.reuse("a", "a2");
    CHECK(scene.decide().state == GateState::success);
    scene.test("a").observed = {"failing"};
    CHECK(scene.decide().state == GateState::failure);
  }
  SECTION("a pass after a change that the failure did not read is flaky") {
    scene.pass("a", "a2").observed = {"passing"};
    CHECK(scene.decide().flaky.empty());
    scene.test("a").observed = {"failing"};
    const Gate gate = scene.decide();
    CHECK(gate.state == GateState::success);
    REQUIRE(gate.flaky.size() == 1);
    CHECK(gate.flaky.front().tally == PassTally{1, 1});
  }
  SECTION("a skip after such a change clears nothing") {
    scene.add("a", "a2", Outcome::skipped).observed = {"skipping"};
    CHECK(scene.decide().state == GateState::success);
    scene.test("a").observed = {"failing"};
    CHECK(scene.decide().state == GateState::failure);
  }
  SECTION("such a change gives a repeated test no second chance") {
    scene.test("a").repeats = 3;
    scene.pass("a", "a2", 3).observed = {"passing"};
    CHECK(scene.decide().state == GateState::success);
    scene.test("a").observed = {"failing"};
    CHECK(scene.decide().state == GateState::failure);
  }
  SECTION("a run in another environment than the forecast's is judged without its observations") {
    scene.test("a").observed = {"failing"};
    scene.pass("a", "a3").forecast = "a2";
    CHECK(scene.decide().flaky.empty());
  }
}

TEST_CASE("repeats carry over a change that does not reach their test, but prove it only through reuse") {
  GateScene scene;
  scene.pass("b", "b2");
  scene.test("a").repeats = 3;
  scene.pass("a", "a1", 3).observed = {"seen"};
  CHECK(scene.decide().owing_repeats.size() == 1);
  scene.test("a").observed = {"seen"};
  CHECK(scene.decide().owing_repeats.empty());
  CHECK(scene.decide().state == GateState::pending);
  scene.reuse("a", "a2");
  CHECK(scene.decide().state == GateState::success);
}

TEST_CASE("reuse ends when any observed fingerprint that it rests on fails elsewhere") {
  GateScene scene;
  scene.pass("b", "b2");
  scene.reuse("a", "a2");
  scene.history.evidence.back().observed = {"one file", "another"};
  scene.history.failed["another"] = {.run = 7, .position = 1};
  CHECK(scene.decide().state == GateState::success);
  scene.history.failed["another"].position = 9;
  const Gate gate = scene.decide();
  CHECK(gate.state == GateState::pending);
  REQUIRE(gate.withdrawn.size() == 1);
  CHECK(gate.withdrawn.front().failed_in == 7);
}

TEST_CASE("lacking stages, open runs and overrides decide the rest of the gate") {
  using enum GateState;
  check_gate_rows({
      {"less hardware", failure,
       [](GateScene& s) {
         s.pass("a", "a2");
         s.requirements.lacking = {"T"};
       }},
      {"approved", success,
       [](GateScene& s) {
         s.pass("a", "a2");
         s.requirements.lacking = {"T"};
         s.circumstances.approved = true;
       }},
      {"an approval proves nothing", pending, [](GateScene& s) { s.circumstances.approved = true; }},
      {"an unreadable target", failure,
       [](GateScene& s) {
         s.pass("a", "a2");
         s.requirements.target_unreadable = true;
       }},
      {"a stage that needs a flag now", failure,
       [](GateScene& s) {
         s.pass("a", "a2");
         s.requirements.unselected = {"M"};
       }},
      {"that stage has passed", success,
       [](GateScene& s) {
         s.pass("a", "a2");
         s.pass("multi", "m2");
         s.requirements.unselected = {"M"};
       }},
      {"a cancelled run", error, [](GateScene& s) { s.circumstances.activity = Activity::stopped; }},
      {"it had a failure", failure,
       [](GateScene& s) {
         s.fail("a", "a2");
         s.circumstances.activity = Activity::stopped;
       }},
      {"it was not needed", success,
       [](GateScene& s) {
         s.pass("a", "a2");
         s.circumstances.activity = Activity::stopped;
       }},
      {"a full run is open", pending,
       [](GateScene& s) {
         s.pass("a", "a2");
         s.circumstances.activity = Activity::full_run;
       }},
      {"a partial run is open", success,
       [](GateScene& s) {
         s.pass("a", "a2");
         s.circumstances.activity = Activity::partial_run;
       }},
      {"an override", success,
       [](GateScene& s) {
         s.fail("a", "a2");
         s.circumstances.overridden = true;
       }},
  });
}

namespace {

GateScene any_gate_scene() {
  const std::vector<std::string> names{"a", "b", "multi"};
  const std::vector<Outcome> outcomes{Outcome::passed, Outcome::passed,  Outcome::passed,
                                      Outcome::failed, Outcome::skipped, Outcome::xfailed};
  GateScene scene;
  scene.test("a").repeats = any_int(0, 1) * 3;
  for (int count = any_int(0, 10); count > 0; --count) {
    const std::string& name = names[static_cast<size_t>(any_int(0, 2))];
    const int version = any_int(0, 4);
    scene.add(name, version == 0 ? "" : name.substr(0, 1) + (version == 1 ? "1" : "2"),
              outcomes[static_cast<size_t>(any_int(0, 5))], static_cast<size_t>(any_int(1, 3)));
  }
  return scene;
}

}  // namespace

TEST_CASE("the gate does not depend on the order in which its evidence is listed") {
  check_property(300, [] {
    GateScene scene = any_gate_scene();
    const Gate before = scene.decide();
    std::ranges::reverse(scene.history.evidence);
    const Gate after = scene.decide();
    RC_ASSERT(before.state == after.state && before.missing == after.missing &&
              before.standing.size() == after.standing.size());
  });
}

TEST_CASE("whatever came before, a new failure makes the gate red, and reuse does not undo that") {
  check_property(300, [] {
    GateScene scene = any_gate_scene();
    const std::string name = any_int(0, 1) == 0 ? "b" : "multi";
    scene.fail(name, any_int(0, 1) == 0 ? "" : "x1");
    scene.reuse(name, name.substr(0, 1) + "2");
    RC_ASSERT(scene.decide().state == GateState::failure);
  });
}

TEST_CASE("whatever came before, passes on new code make the gate green") {
  check_property(300, [] {
    GateScene scene = any_gate_scene();
    scene.requirements.content.tree = "fixed";
    for (GateTest& test : scene.requirements.tests) {
      test.fingerprint = any_int(0, 1) == 0 ? "" : "fixed";
      RC_ASSERT(scene.decide().state != GateState::success || test.key.test == "multi");
      scene.pass(test.key.test, test.fingerprint, 3);
    }
    const Gate gate = scene.decide();
    RC_ASSERT(gate.state == GateState::success && gate.flaky.empty());
  });
}

}  // namespace proctor::testing
