#include "evidence/stored_evidence.hpp"

#include "support/catch.hpp"
#include "support/fake_history.hpp"
#include "support/project.hpp"
#include "support/records.hpp"

namespace proctor::testing {
namespace {

// Everything that the reuse of the plan's first test may depend on.
struct ReuseSetup {
  Files files{.config = "runners: [{match: '*', kind: pytest}]",
              .stages = "- {name: H100-X, list: plain}",
              .plain = "t.py"};
  std::string sources = "commit";
  Inventory inventory{.gpus = gpus_named({"NVIDIA H100"})};
  std::optional<Names> executor_terms = Names{};
  Names programs{"program"};
  std::optional<Sandbox> sandbox;
  RunHeader run{.reuse = true};
  FakeHistory history;

  auto ask(const auto& question) {
    Catalog catalog = load(files);
    catalog.config.operator_settings.sandbox = sandbox;
    const Plan plan = plan_of(catalog);
    StoredEvidence evidence(plan,
                            {sources, inventory, [&](const StageDefinition&) { return executor_terms; },
                             [&](const PlannedStage&, const PlannedTest&) { return programs; }},
                            history, run);
    return question(evidence);
  }
  std::string key() {
    return ask([](Evidence& evidence) { return evidence.key({}); });
  }
  std::optional<RunId> reusable_pass() {
    return ask([](Evidence& evidence) { return evidence.reusable_pass({}); });
  }

  void add_run(RunId id, const Attempt& attempt) {
    RunRecord past = played_run({.id = id}, {{"t.py", {attempt}}});
    past.stages[0].tests[0].result.key = key();
    history.add(std::move(past));
  }
};

}  // namespace

TEST_CASE("a reuse key changes with anything that the result depends on") {
  ReuseSetup setup;
  const std::string before = setup.key();
  SECTION("the sources") {
    setup.sources = "another commit";
  }
  SECTION("the test's program") {
    setup.programs = {"rebuilt"};
  }
  SECTION("the executor's terms") {
    setup.executor_terms = Names{"image"};
  }
  SECTION("the sandbox") {
    setup.sandbox = Sandbox{.identity = "confined"};
  }
  SECTION("the GPU's model") {
    setup.inventory.gpus = gpus_named({"NVIDIA H100 PCIe"});
  }
  SECTION("GPUs that are only declared") {
    setup.inventory.declared = true;
  }
  SECTION("the stage's name") {
    setup.files.stages = "- {name: H100-Y, list: plain}";
  }
  SECTION("the stage's variables") {
    setup.files.stages = "- {name: H100-X, list: plain, env: {A: b}}";
  }
  SECTION("the runner's command") {
    setup.files.config = "runners: [{match: '*', kind: pytest, command: [pytest, -x]}]";
  }
  SECTION("the test's timeout") {
    setup.files.plain = "t.py TIMEOUT (7)";
  }
  SECTION("a floor") {
    setup.files.config += "\nfloors: [{test: t.py, metric: speed, gpu: H100, min: 1}]";
  }
  SECTION("the test's waiver") {
    setup.files.waives = "t.py XFAIL (bug 1)";
  }
  SECTION("a waiver of one of its cases") {
    setup.files.waives = "t.py::test_a SKIP (bug 1)";
  }
  CHECK(setup.key().size() == before.size());
  CHECK(setup.key() != before);
}

TEST_CASE("a reuse key does not change with what the result cannot depend on") {
  ReuseSetup setup;
  setup.files.waives = "t.py::test_a SKIP (bug 1)\n";
  const std::string before = setup.key();
  SECTION("the run") {
    setup.run = {.id = 7, .series = "pull/1", .stamps = "touched"};
  }
  SECTION("another entry") {
    setup.files.plain += "\nu.py";
  }
  SECTION("another test's waiver") {
    setup.files.waives += "u.py SKIP (bug 2)";
  }
  SECTION("a waiver's reason and line") {
    setup.files.waives = "\nt.py::test_a SKIP (bug 3)";
  }
  SECTION("another test's floor") {
    setup.files.config += "\nfloors: [{test: u.py, metric: speed, gpu: H100, min: 1}]";
  }
  SECTION("more GPUs of the same model") {
    setup.inventory.gpus = gpus_named({"NVIDIA H100", "NVIDIA H100"});
  }
  SECTION("a GPU that the stage cannot use") {
    setup.inventory.gpus = gpus_named({"NVIDIA A10", "NVIDIA H100"});
  }
  CHECK(setup.key() == before);
}

TEST_CASE("in a sandbox, rebuilt programs keep their reuse key") {
  ReuseSetup setup;
  setup.sandbox = Sandbox{.identity = "confined"};
  const std::string before = setup.key();
  setup.programs = {"rebuilt"};
  CHECK(setup.key() == before);
}

TEST_CASE("a test without a reuse key is not looked up") {
  ReuseSetup setup;
  SECTION("outside git") {
    setup.sources = "";
  }
  SECTION("where the executor allows no reuse") {
    setup.executor_terms.reset();
  }
  CHECK(setup.key().empty());
  CHECK_FALSE(setup.reusable_pass());
  CHECK(setup.history.log.empty());
}

TEST_CASE("a stored pass is reused only for its key, and only on request") {
  ReuseSetup setup;
  setup.add_run(1, pass_attempt());
  CHECK(setup.reusable_pass() == 1);
  CHECK(setup.history.log == Names{"results_with_key " + setup.key()});
  SECTION("the sources differ") {
    setup.sources = "another commit";
  }
  SECTION("the run does not ask for reuse") {
    setup.run.reuse = false;
  }
  SECTION("the run asks for another run's passes") {
    setup.run.reuse_from = 5;
  }
  SECTION("the test has failed since") {
    setup.add_run(2, fail_attempt("boom"));
  }
  SECTION("the history cannot be read") {
    setup.history.error = Error{ErrorKind::damaged, "damaged"};
  }
  CHECK_FALSE(setup.reusable_pass());
}

}  // namespace proctor::testing
