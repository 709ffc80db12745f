#include <fmt/core.h>

#include <algorithm>

#include "record/gpu_notes.hpp"
#include "schedule/unit_queue.hpp"
#include "support/catch.hpp"
#include "support/fake_executor.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

constexpr long long k_h100_mib = 81'559;

std::string numbered_tests(const std::string& prefix, int count) {
  std::string list;
  for (int test = 0; test < count; ++test) {
    list += fmt::format("{}{}\n", prefix, test);
  }
  return list;
}

std::vector<Gpu> h100s(size_t count, std::optional<long long> memory_mib = k_h100_mib) {
  std::vector<Gpu> gpus = gpus_named(Names(count, "H100"));
  for (Gpu& gpu : gpus) {
    gpu.memory_mib = memory_mib;
  }
  return gpus;
}

// One stage whose tests take a second each.
struct GpuScene {
  GpuScene(const std::string& config, const std::string& stage, const std::string& list,
           std::vector<std::vector<Gpu>> hosts)
      : catalog(load({.config = config, .stages = "- {name: S, list: plain, " + stage + "}", .plain = list})),
        plan(plan_of(catalog, {{.stage_list = {"*"}}})),
        executor(plan, std::move(hosts)) {}

  const std::vector<TestRecord>& run(const FakeRunOptions& options = {}) {
    record = executor.run(options);
    return record.stages.front().tests;
  }
  size_t count(Outcome outcome) const { return record.tally()[outcome]; }
  size_t uses_of(const std::string& test) const {
    return static_cast<size_t>(std::ranges::count(executor.uses(), test, &FakeExecutor::Use::test));
  }
  // The tests whose ids start like this fail wherever they run.
  void fail(const std::string& prefix) {
    executor.script = [prefix](const std::string& test, const Assignment&) {
      return test.starts_with(prefix) ? FakeAttempt{Outcome::failed, 0.01} : FakeAttempt{};
    };
  }

  Catalog catalog;
  Plan plan;
  FakeExecutor executor;
  RunRecord record;
};

constexpr const char* k_small = "resources: [{test: '*', gpus: 1, gpu_memory_gib: 10}]\n";
constexpr const char* k_pytest = "runners: [{match: '*', kind: pytest}]\n";

TEST_CASE("the first rule that matches gives a test its GPUs, and never more than its stage has") {
  GpuScene scene("resources: [{test: 'a*', gpus: 2}, {test: '*1', gpus: 1}, {test: c, gpus: 8}]",
                 "gpu: H100, gpus: 4", "a1\nb1\nc\nd\n", {h100s(8)});
  scene.run();
  for (const auto& [test, gpus] : {std::pair{"a1", 2U}, {"b1", 1U}, {"c", 4U}, {"d", 4U}}) {
    CHECK(scene.executor.use_of(test).devices.count() == gpus);
  }
}

TEST_CASE("seven tests of 10 GiB share an H100, and the eighth waits") {
  GpuScene scene(k_small, "gpu: H100, gpus: 2", numbered_tests("t", 15), {h100s(2)});
  const auto& tests = scene.run();
  CHECK(std::ranges::count(scene.executor.uses(), 0.0, &FakeExecutor::Use::start) == 14);
  CHECK(scene.executor.now() == 2);
  CHECK(tests[0].attempts[0].memory_mib == 10'240);
  CHECK(tests[0].attempts[0].shared_gpu);
  CHECK(tests[0].attempts[0].gpu_count == 1);
  CHECK(tests[0].attempts[0].device_memory_mib == k_h100_mib);
}

TEST_CASE("in a cluster job, a short test of all GPUs does not wait until the longer sharers have ended") {
  GpuScene scene("resources: [{test: 't*', gpus: 1, gpu_memory_gib: 10}]", "gpu: H100, gpus: 2",
                 numbered_tests("t", 15) + "wide\n", {});
  for (PlannedTest& test : scene.plan.stages[0].tests) {
    test.estimate = Seconds(test.id == "wide" ? 1 : 2);
  }
  scene.executor.pool = 0;
  CHECK(UnitQueue(scene.plan, scene.executor, true).whole_entry({0, 15}).entry == 0);
}

TEST_CASE("sharers spread over idle GPUs") {
  GpuScene scene(k_small, "gpu: H100", numbered_tests("t", 4), {h100s(4)});
  for (const TestRecord& test : scene.run()) {
    CHECK_FALSE(test.attempts[0].shared_gpu);
  }
}

TEST_CASE("no GPU is shared under a floor, in repeats, or if its memory is unknown") {
  const std::string floor = "floors: [{test: '*', metric: m, gpu: A10, min: 1}]";
  const int cause = GENERATE(0, 1, 2, 3);
  GpuScene scene(k_small + (cause == 0 ? floor : ""), "gpu: H100", "a\nb\n",
                 {h100s(1, cause == 1 ? std::nullopt : std::optional(k_h100_mib))});
  for (PlannedTest& test : scene.plan.stages[0].tests) {
    test.repeats = cause == 2 ? 1 : 0;
  }
  scene.run({.repeat = cause == 3 ? 1 : 0});
  CHECK(scene.executor.now() == 2);
  CHECK(scene.executor.use_of("a").shared_mib == 0);
}

TEST_CASE("a failure beside others runs again alone, and uses up no retry") {
  GpuScene scene(k_small, "gpu: H100, retry: {times: 1}", "other\nhungry\nbroken\n", {h100s(1)});
  scene.executor.script = [](const std::string& test, const Assignment&) {
    return FakeAttempt{.outcome = test == "broken" ? Outcome::failed : Outcome::passed,
                       .fails_beside_others = test == "hungry"};
  };
  const auto& tests = scene.run();
  CHECK(tests[1].result.outcome == Outcome::passed);
  CHECK(tests[1].attempts.size() == 1);
  CHECK(set_aside_note(tests[1]) == "failed while it shared a GPU, and ran again alone");
  CHECK(tests[2].result.outcome == Outcome::failed);
  CHECK(tests[2].attempts.size() == 2);
  CHECK(std::ranges::none_of(tests[2].attempts, &Attempt::shareable));
}

TEST_CASE("a sharer that had no neighbour does not run again") {
  GpuScene scene(k_small, "gpu: H100", "broken\n", {h100s(1)});
  scene.fail("broken");
  CHECK(scene.run()[0].result.outcome == Outcome::failed);
  CHECK(scene.uses_of("broken") == 1);
}

TEST_CASE("a rule lets the entries of one file run side by side, in processes that go on") {
  const std::string list = numbered_tests("f.py::t", 28);
  GpuScene in_sequence(k_pytest, "gpu: H100", list, {h100s(2)});
  in_sequence.run();
  CHECK(in_sequence.executor.now() == 28);
  GpuScene ruled(std::string(k_pytest) + k_small, "gpu: H100", list, {h100s(2)});
  ruled.run();
  CHECK(ruled.executor.now() == 2);
  CHECK(std::ranges::max(ruled.executor.uses(), {}, &FakeExecutor::Use::worker).worker == 13);
}

TEST_CASE("an entry is listed on enough GPUs for any case, and each part gets its own") {
  GpuScene scene(std::string(k_pytest) + "resources: [{marker: two, gpus: 2}, {test: '*', gpus: 1}]",
                 "gpu: H100, gpus: 4", "f.py\n", {h100s(4)});
  scene.executor.script = [](const std::string&, const Assignment& assignment) {
    return assignment.part > 0 ? FakeAttempt{}
                               : FakeAttempt{.parts = {{"a"}, {"b"}, {"c"}}, .demands = {{1}, {2}, {1}}};
  };
  CHECK(scene.run()[0].result.outcome == Outcome::passed);
  std::string widths;
  for (const FakeExecutor::Use& use : scene.executor.uses()) {
    widths += fmt::format("{}:{} ", use.part == 0 ? "" : use.cases.only.front(), use.devices.count());
  }
  CHECK(widths == ":2 b:2 a:1 c:1 ");
  CHECK(scene.executor.now() == 2);
}

TEST_CASE("the test of a lost GPU runs elsewhere without blame") {
  GpuScene scene("", "gpu: H100", numbered_tests("t", 4), {h100s(2)});
  scene.executor.losses = {{0.5, {0, Devices(0b10), "it is lost"}}, {0.7, {0, Devices(0b10), "again"}}};
  const auto& tests = scene.run();
  CHECK(scene.count(Outcome::passed) == 4);
  CHECK(set_aside_note(tests[1]) == "ran again elsewhere, because its GPU was retired");
  CHECK(scene.record.notices == Names{"GPU 1 (H100) was retired: it is lost"});
  CHECK(scene.record.retired_gpus.size() == 1);
  CHECK(scene.executor.retired_by_scheduler().empty());
}

TEST_CASE("a test that no longer fits anywhere is not run, and says why") {
  GpuScene scene("resources: [{test: narrow, gpus: 1}]", "gpu: H100, gpus: 2", "wide\nnarrow\n", {h100s(2)});
  scene.executor.losses = {{0.5, {0, Devices(0b01), "it is lost"}}};
  const auto& tests = scene.run();
  CHECK(tests[0].result.outcome == Outcome::not_run);
  CHECK(tests[0].result.reason == "too few GPUs are left for it; GPU 0 (H100) was retired: it is lost");
  CHECK(tests[1].result.outcome == Outcome::passed);
  CHECK(scene.record.end.verdict == Verdict::incomplete);
}

TEST_CASE("a stage of the whole machine is not green once a GPU is retired") {
  GpuScene scene(GENERATE("", "resources: [{test: a, gpus: 1}]"), "gpu: all", "a\n", {h100s(4)});
  scene.executor.losses = {{0.5, {0, Devices(0b1000), "it is lost"}}};
  CHECK(scene.run()[0].result.reason ==
        "it needs every GPU of the machine, and GPU 3 (H100) was retired: it is lost");
  CHECK(scene.record.end.verdict == Verdict::incomplete);
}

TEST_CASE("a test under which three GPUs die gets no fourth") {
  GpuScene scene("", "gpu: H100", "a\n", {h100s(5)});
  for (size_t device = 0; device < 5; ++device) {
    scene.executor.losses.emplace(0.5 * static_cast<double>(device + 1),
                                  DevicesRetired{0, Devices().set(device)});
  }
  CHECK(scene.run()[0].result.outcome == Outcome::not_run);
  CHECK(scene.uses_of("a") == 3);
}

TEST_CASE("a GPU on which unrelated tests fail, and then pass elsewhere, is retired") {
  const std::string config = GENERATE(as<std::string>{}, "", "retry: {times: 1}", k_small,
                                      "runners: [{match: '*', kind: pytest, split: case}]");
  const unsigned broken = GENERATE(0b1000U, 0b10010U);
  CAPTURE(config, broken);
  GpuScene scene(config, "gpu: H100", numbered_tests("f.py::t", 120), {h100s(8)});
  scene.executor.broken = Devices(broken);
  scene.run();
  CHECK(scene.count(Outcome::passed) == 120);
  Devices retired;
  for (const DevicesRetired& one : scene.executor.retired_by_scheduler()) {
    retired |= one.devices;
  }
  CHECK(retired == Devices(broken));
  CHECK(scene.executor.uses().size() <= 120 + 12 * retired.count());
}

TEST_CASE("a host on which tests fail is retired as a whole if each test takes all of it") {
  GpuScene scene("", "gpu: H100, gpus: 2", numbered_tests("t", 8), {h100s(2), h100s(2)});
  scene.executor.broken = Devices(0b01);
  scene.run();
  CHECK(scene.count(Outcome::passed) == 8);
  CHECK(scene.record.retired_gpus.size() == 2);
}

TEST_CASE("broken tests keep their failures, and cost few cross-checks") {
  const int good = GENERATE(0, 7);
  GpuScene scene("", "gpu: H100", numbered_tests("good", good) + numbered_tests("bad", 100), {h100s(8)});
  scene.fail("bad");
  scene.run();
  CHECK(scene.count(Outcome::failed) == 100);
  CHECK(scene.record.retired_gpus.empty());
  CHECK(scene.executor.uses().size() <= static_cast<size_t>(100 + good + (good > 0 ? 10 : 0)));
}

TEST_CASE("tests that fail only the first time retire no GPU, and stay failed") {
  GpuScene scene("", "gpu: H100", "good\n" + numbered_tests("once", 3), {h100s(2)});
  scene.executor.script = [](const std::string& test, const Assignment& assignment) {
    return test != "good" && assignment.attempt == 1 ? FakeAttempt{Outcome::failed, 0.01} : FakeAttempt{};
  };
  scene.run();
  CHECK(scene.executor.uses().size() == 8);
  CHECK(scene.count(Outcome::failed) == 3);
  CHECK(scene.record.retired_gpus.empty());
}

TEST_CASE("a pass on another model says nothing against a GPU") {
  GpuScene scene("", "gpu: '*'", numbered_tests("t", 8), {gpus_named({"A10", "H100"})});
  scene.executor.broken = Devices(0b01);
  scene.run();
  CHECK(scene.record.end.verdict == Verdict::failed);
  CHECK(scene.record.retired_gpus.empty());
}

TEST_CASE("a retry waits a while for another GPU") {
  const double other_takes = GENERATE(3.0, 100.0);
  GpuScene scene("", "gpu: H100, retry: {times: 1}", "flaky\nother\n", {h100s(2)});
  scene.executor.script = [&](const std::string& test, const Assignment& assignment) {
    return FakeAttempt{test == "flaky" && assignment.attempt == 1 ? Outcome::failed : Outcome::passed,
                       test == "flaky" ? 1 : other_takes};
  };
  CHECK(scene.run()[0].result.outcome == Outcome::flaky);
  CHECK(scene.executor.uses().back().devices == Devices(other_takes == 3 ? 0b10 : 0b01));
  CHECK(scene.executor.uses().back().start < 20);
}

}  // namespace
}  // namespace proctor::testing
