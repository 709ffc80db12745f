#include <algorithm>

#include "support/catch.hpp"
#include "support/fake_executor.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

// One entry on hosts with one H100 each. Its first attempt lists the parts {a} and {b, c}.
struct SplitScene {
  explicit SplitScene(size_t hosts, const std::string& config = "")
      : catalog(load({.config = config, .stages = "- {name: H100-X, list: plain}", .plain = "suite"})),
        plan(plan_of(catalog)),
        executor(plan, std::vector(hosts, gpus_named({"H100"}))) {
    executor.script = [this](const std::string&, const Assignment& assignment) {
      return assignment.part == 0 ? FakeAttempt{.parts = {{"a"}, {"b", "c"}}} : part_script(assignment);
    };
  }

  TestRecord run(const FakeRunOptions& options = {}) { return executor.run(options).test({0, 0}); }

  Catalog catalog;
  Plan plan;
  FakeExecutor executor;
  std::function<FakeAttempt(const Assignment&)> part_script = [](const Assignment&) { return FakeAttempt{}; };
};

}  // namespace

TEST_CASE("the parts of an entry run side by side on different hosts, and give one result") {
  SplitScene scene(2);
  const TestRecord test = scene.run();
  CHECK(test.result.outcome == Outcome::passed);
  CHECK(test.attempts.size() == 2);
  const auto& uses = scene.executor.uses();
  REQUIRE(uses.size() == 3);
  CHECK(uses[1].cases.only == Names{"a"});
  CHECK(uses[2].cases.only == Names{"b", "c"});
  CHECK(uses[1].start == uses[2].start);
  CHECK(uses[1].host != uses[2].host);
  CHECK(std::ranges::count_if(scene.executor.events(), [](const Event& event) {
          return std::holds_alternative<CasesFound>(event);
        }) == 1);
}

TEST_CASE("a part that passes later does not make another part's failure flaky") {
  SplitScene scene(1);
  scene.part_script = [](const Assignment& assignment) {
    return FakeAttempt{assignment.part == 1 ? Outcome::failed : Outcome::passed};
  };
  CHECK(scene.run().result.outcome == Outcome::failed);
}

TEST_CASE("a retry runs only the failed part, and leaves out its cases that have passed") {
  SplitScene scene(1, "retry: {times: 1}");
  scene.part_script = [](const Assignment& assignment) {
    if (assignment.part == 1 || !assignment.cases.except.empty()) {
      return FakeAttempt{.cases = {{assignment.part == 1 ? "a" : "c", Outcome::passed}}};
    }
    return FakeAttempt{.outcome = Outcome::failed, .cases = {{"b", Outcome::passed}, {"c", Outcome::failed}}};
  };
  CHECK(scene.run().result.outcome == Outcome::flaky);
  REQUIRE(scene.executor.uses().size() == 4);
  CHECK(scene.executor.uses().back().cases.only == Names{"b", "c"});
  CHECK(scene.executor.uses().back().cases.except == Names{"b"});
}

TEST_CASE("an entry does not pass while one of its parts has not run") {
  SplitScene scene(1);
  scene.executor.interrupt_at = 2;
  const TestRecord test = scene.run();
  CHECK(test.attempts.at(0).outcome == Outcome::passed);
  CHECK(is_missing(test.result.outcome));
}

TEST_CASE("--repeat runs each part that many times") {
  SplitScene scene(2);
  const TestRecord test = scene.run({.repeat = 3});
  CHECK(test.result.outcome == Outcome::passed);
  CHECK(test.attempts_at(1).size() == 3);
  CHECK(test.attempts_at(2).size() == 3);
}

TEST_CASE("a test goes to the host that has its GPU type, and never spans two hosts") {
  const Catalog catalog =
      load({.stages = "- {name: A10-X, list: plain}\n- {name: H100-2_GPUs-X, list: plain}", .plain = "t"});
  const Plan plan = plan_of(catalog, {{.stage_list = {"*"}}});
  FakeExecutor executor(plan, {gpus_named({"H100"}), gpus_named({"H100", "A10", "H100"})});
  CHECK(executor.run({}).end.verdict == Verdict::passed);
  for (const FakeExecutor::Use& use : executor.uses()) {
    CHECK(use.host == 1);
    CHECK(use.devices == Devices(use.stage == "A10-X" ? 0b010 : 0b101));
  }
}

}  // namespace proctor::testing
