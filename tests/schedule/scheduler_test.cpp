#include "schedule/packer.hpp"
#include "support/catch.hpp"
#include "support/fake_executor.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

// A project on a fake machine, where each test takes as long as the durations file says.
struct Scene {
  explicit Scene(const Files& files, const Names& gpus = {})
      : catalog(load(files)),
        plan(plan_of(catalog, {{.stage_list = {"*"}}})),
        executor(plan, {gpus_named(gpus)}) {
    executor.script = [this](const std::string& test, const Assignment& assignment) {
      const auto& scripted = script[test];
      const Outcome outcome = scripted.empty()
                                  ? Outcome::passed
                                  : scripted[std::min<size_t>(assignment.attempt, scripted.size()) - 1];
      return FakeAttempt{outcome, catalog.durations.of(test).value_or(Seconds(1)).count(),
                         outcome == Outcome::not_run};
    };
  }

  // "a:passed b:failed | passed failed | failed": the tests, the stages, the run.
  std::string run(const FakeRunOptions& options = {.cores = 2}) {
    const RunRecord record = executor.run(options);
    std::string tests;
    std::string stages;
    for (const StageRecord& stage : record.stages) {
      stages += std::string(to_string(stage.verdict)) + " ";
      for (const TestRecord& test : stage.tests) {
        tests += test.id + ":" + std::string(to_string(test.result.outcome)) + " ";
      }
    }
    return tests + "| " + stages + "| " + std::string(to_string(record.end.verdict));
  }

  Catalog catalog;
  Plan plan;
  FakeExecutor executor;
  std::map<std::string, std::vector<Outcome>> script;  // by attempt; not_run loses the worker
};

std::string yaml_list(const std::string& name, const std::string& tests) {
  return name + ": [{condition: {}, tests: [" + tests + "]}]\n";
}

}  // namespace

TEST_CASE("a retry that passes is flaky, and a timeout is not retried") {
  Scene scene({.config = "retry: {times: 2}", .stages = "- {name: CPU-X, list: plain}", .plain = "a\nb\nc"});
  scene.script = {
      {"a", {Outcome::failed, Outcome::passed}}, {"b", {Outcome::timeout}}, {"c", {Outcome::failed}}};
  CHECK(scene.run() == "a:flaky b:timeout c:failed | failed | failed");
  CHECK(scene.executor.uses().size() == 6);
}

TEST_CASE("a slow failure is not retried, and a skip does not clear one") {
  Scene scene({.config = "retry: {times: 1, within_s: 10}",
               .stages = "- {name: CPU-X, list: plain}",
               .plain = "slow\nshy",
               .durations = R"({"slow": 11})"});
  scene.script = {{"slow", {Outcome::failed, Outcome::passed}}, {"shy", {Outcome::failed, Outcome::skipped}}};
  CHECK(scene.run() == "slow:failed shy:failed | failed | failed");
}

TEST_CASE("waivers excuse what they say and no more") {
  Scene scene({.stages = "- {name: CPU-X, list: plain}",
               .plain = "s SKIP\nxf XFAIL\nxp XFAIL\nu UNSTABLE\nup UNSTABLE"});
  scene.script = {{"xf", {Outcome::failed}}, {"u", {Outcome::timeout}}};
  CHECK(scene.run() == "s:waived xf:xfailed xp:xpassed u:unstable up:passed | passed | passed");
  Scene hang({.stages = "- {name: CPU-X, list: plain}", .plain = "x XFAIL"});
  hang.script = {{"x", {Outcome::timeout}}};
  CHECK(hang.run() == "x:timeout | failed | failed");
}

TEST_CASE("fail-fast trips when a stage has finished, not before") {
  const Files files{
      .stages = "- {name: CPU-A, list: a, parallel: false}\n- {name: CPU-B, list: b, parallel: false}",
      .lists = yaml_list("a", "a1, a2") + yaml_list("b", "b1, b2"),
      .durations = R"({"b1": 50})"};
  Scene scene(files);
  scene.script = {{"a1", {Outcome::failed}}};
  CHECK(scene.run() == "a1:failed a2:passed b1:cancelled b2:not_run | failed incomplete | failed");
  Scene patient(files);
  patient.script = scene.script;
  CHECK(patient.run({.cores = 2, .fail_fast = false}) ==
        "a1:failed a2:passed b1:passed b2:passed | failed passed | failed");
}

TEST_CASE("a failed need holds back everything behind it, even through an empty stage") {
  Scene scene({.stages = "- {name: CPU-Build, run: make}\n- {name: CPU-Mid, list: plain, needs: "
                         "CPU-Build}\n- {name: CPU-End, run: end, needs: CPU-Mid}",
               .plain = "w SKIP"});
  scene.script = {{"make", {Outcome::failed}}};
  CHECK(scene.run({.fail_fast = false}) ==
        "make:failed w:waived end:not_run | failed passed not_run | failed");
}

TEST_CASE("a GPU stage that only skips is incomplete; a CPU stage is not") {
  Scene scene({.stages = "- {name: A10-X, list: plain}\n- {name: CPU-X, list: plain}", .plain = "a"},
              {"A10"});
  scene.script = {{"a", {Outcome::skipped}}};
  CHECK(scene.run() == "a:skipped a:skipped | incomplete passed | incomplete");
}

TEST_CASE("an empty shard passes without the hardware that its neighbours lack") {
  Scene scene({.stages = "- {name: A10-X, list: plain, shards: 3}", .plain = "a\nb"});
  CHECK(scene.run() == "a:not_run b:not_run | not_run not_run passed | incomplete");
}

TEST_CASE("a lost worker costs one more attempt, and is never a failure") {
  Scene scene({.stages = "- {name: CPU-X, list: plain}", .plain = "once\nalways"});
  scene.script = {{"once", {Outcome::not_run, Outcome::passed}}, {"always", {Outcome::not_run}}};
  CHECK(scene.run() == "once:passed always:not_run | incomplete | incomplete");
}

TEST_CASE("any failure fails a repeated test, and its build runs once") {
  Scene scene({.config = "retry: {times: 3}",
               .stages = "- {name: CPU-B, run: make}\n- {name: CPU-X, list: plain, needs: CPU-B}",
               .plain = "a"});
  scene.script = {{"a", {Outcome::failed, Outcome::passed}}};
  CHECK(scene.run({.repeat = 4}) == "make:passed a:failed | passed failed | failed");
  CHECK(scene.executor.uses().size() == 5);
}

TEST_CASE("a reused test takes no slot, and lets the stages behind it start") {
  Scene scene(
      {.stages = "- {name: CPU-B, run: make}\n- {name: CPU-X, list: plain, needs: CPU-B}", .plain = "a\nb"});
  scene.executor.proven = {"make", "a"};
  CHECK(scene.run() == "make:reused a:reused b:passed | passed passed | passed");
  CHECK(scene.executor.uses().size() == 1);
}

TEST_CASE("an any-GPU test avoids the GPU that others need, and one where it is waived") {
  Scene scene({.stages = "- {name: Any, gpu: '*', list: a}\n- {name: H100-X, list: b}",
               .lists = yaml_list("a", "any") + yaml_list("b", "h")},
              {"H100", "A10"});
  scene.run();
  CHECK(scene.executor.now() == 1);
  const Files waived{
      .stages = "- {name: Any, gpu: '*', list: plain}", .plain = "t", .waives = "full:sm90/t SKIP"};
  CHECK(Scene(waived, {"H100"}).run() == "t:waived | passed | passed");
  Scene mixed(waived, {"H100", "A10"});
  CHECK(mixed.run() == "t:passed | passed | passed");
  CHECK(mixed.executor.use_of("t").devices == Devices(0b10));
}

TEST_CASE("a recent failure goes first; a wide test then reserves, and short ones fill in") {
  Scene scene({.stages = "- {name: A10-X, list: narrow}\n- {name: A10-2_GPUs-X, list: wide}",
               .lists = yaml_list("narrow", "long, short, flaky") + yaml_list("wide", "wide"),
               .durations = R"({"flaky": 10, "wide": 10, "long": 12, "short": 8})"},
              {"A10", "A10"});
  scene.plan.stages[0].tests[2].failed_recently = true;
  scene.plan.stages[1].tests[0].failed_recently = true;
  scene.run();
  CHECK(std::max(scene.executor.use_of("flaky").start, scene.executor.use_of("wide").start) == 10);

  Packer packer({{}, {}}, {{0, Seconds(10)}, {1, Seconds(10)}, {0, Seconds(12)}, {0, Seconds(8)}});
  packer.add_host({0, 2, 9, 9, {{0, {Devices(0b11), 1}}, {1, {Devices(0b11), 2}}}});
  packer.occupy({{0}, 0, Devices(0b01)}, Seconds(0));
  for (const size_t entry : {1, 2, 3}) {
    packer.enqueue({entry});
  }
  CHECK(packer.choose(Seconds(0))->unit.entry == 3);
  CHECK_FALSE(packer.choose(Seconds(5)));
}

TEST_CASE("a long narrow test is not left for last") {
  Scene scene({.stages = "- {name: A10-X, list: narrow}\n- {name: A10-2_GPUs-X, list: wide}",
               .lists = yaml_list("narrow", "long") + yaml_list("wide", "w1, w2, w3, w4"),
               .durations = R"({"long": 40, "w1": 10, "w2": 10, "w3": 10, "w4": 10})"},
              Names(4, "A10"));
  scene.run();
  CHECK(scene.executor.now() == 40);
}

TEST_CASE("GPUs that a foreign process uses are waited for, but not for ever") {
  const Files files{.stages = "- {name: A10-X, list: a}\n- {name: A10-2_GPUs-X, list: b}",
                    .lists = yaml_list("a", "narrow") + yaml_list("b", "wide")};
  for (const double until : {20.0, 1e9}) {
    Scene scene(files, {"A10", "A10"});
    scene.executor.foreign = Devices(0b01);
    scene.executor.foreign_until = until;
    CHECK(scene.run() == (until == 20 ? "narrow:passed wide:passed | passed passed | passed"
                                      : "narrow:passed wide:not_run | passed not_run | incomplete"));
    CHECK(scene.executor.use_of("narrow").start == 0);
  }
}

TEST_CASE("a test that waits a moment for its GPU keeps its turn for the last slot") {
  for (const bool is_momentary : {true, false}) {
    Scene scene({.stages = "- {name: A10-X, list: a}\n- {name: CPU-X, list: b}",
                 .lists = yaml_list("a", "first") + yaml_list("b", "second")},
                {"A10"});
    scene.executor.foreign = Devices(0b1);
    scene.executor.foreign_until = 0.05;
    scene.executor.foreign_reason = is_momentary ? "" : "a foreign process uses it";
    scene.run({.jobs = 1});
    CHECK(scene.executor.uses().front().test == (is_momentary ? "first" : "second"));
  }
}

TEST_CASE("a pytest worker stays with its class, and ISOLATION gets its own") {
  Scene scene({.config = "runners: [{match: '*', kind: pytest}]",
               .stages = "- {name: CPU-X, list: plain, shards: 2}",
               .plain = "t.py::A::a\nu.py::b\nt.py::alone ISOLATION\nt.py::c\nt.py::A::d"});
  scene.run({.jobs = 1});
  const auto& uses = scene.executor.uses();
  REQUIRE(uses.size() == 5);
  CHECK(Names{uses[0].test, uses[1].test, uses[2].test, uses[3].test} ==
        Names{"t.py::A::a", "t.py::A::d", "t.py::c", "u.py::b"});
  CHECK(uses[3].worker == uses[0].worker);
  CHECK(uses[4].worker != uses[0].worker);
}

}  // namespace proctor::testing
