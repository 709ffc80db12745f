#include "plan/plan.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

TEST_CASE("a test whose name is a prefix of another is waived and selected alone") {
  const Catalog catalog = load({.stages = "- {name: CPU-X, list: plain, shards: 2}",
                                .plain = "t.py::x\nt.py::x_long",
                                .waives = "t.py::x SKIP"});
  const Plan plan = plan_of(catalog);
  CHECK(test_ids(plan.stages.at(0)) == Names{"t.py::x"});
  CHECK(test_ids(plan.stages.at(1)) == Names{"t.py::x_long"});
  CHECK(plan.stages[0].tests[0].waiver);
  CHECK_FALSE(plan.stages[1].tests[0].waiver);
  CHECK(stage_names(plan_of(catalog, {{.tests = {"t.py::x"}}})) == Names{"CPU-X-1"});
}

TEST_CASE("a test listed twice runs once, with its last line's timeout") {
  const Catalog catalog = load(
      {.stages = "- {name: CPU-X, list: plain, timeout_s: 7}", .plain = "a ISOLATION\nb\na TIMEOUT (2)"});
  const PlannedStage stage = plan_of(catalog).stages.at(0);
  CHECK(test_ids(stage) == Names{"a", "b"});
  CHECK(stage.tests[0].timeout == Seconds(120));
  CHECK(stage.tests[0].isolated);
  CHECK(stage.tests[1].timeout == Seconds(7));
}

TEST_CASE("needed stages are planned first, with all their tests") {
  const Catalog catalog =
      load({.stages = "- {name: A10-T, list: plain, needs: CPU-Smoke}\n"
                      "- {name: CPU-Smoke, list: plain, on_demand: true, needs: [CPU-Build]}\n"
                      "- {name: CPU-Build, run: make}",
            .plain = "a\nb"});
  const Plan plan = plan_of(catalog, {{.stage_list = {"A10-T"}, .tests = {"a"}}});
  CHECK(stage_names(plan) == Names{"CPU-Build", "CPU-Smoke", "A10-T"});
  CHECK(plan.stages[0].reason == "needed by CPU-Smoke");
  CHECK(test_ids(plan.stages[1]) == Names{"a", "b"});
  CHECK(test_ids(plan.stages[2]) == Names{"a"});
}

TEST_CASE("--test looks in every stage unless a stage flag is given") {
  const Catalog catalog = load({.stages = "- {name: A10-Post-Merge, list: plain}\n- {name: CPU-X, run: make}",
                                .plain = "t.py::test_a"});
  CHECK(stage_names(plan_of(catalog, {{.tests = {"*test_a"}}})) == Names{"A10-Post-Merge"});
  CHECK(messages_of(catalog, {{.stage_list = {"CPU-X"}, .tests = {"*test_a"}}}) ==
        "proctor: error: --test: no test of the selected stages matches '*test_a'; it is in A10-Post-Merge; "
        "add --extra-stage A10-Post-Merge\n");
  CHECK(
      messages_of(catalog, {{.tests = {"t.py::tset_a"}}}) ==
      "proctor: error: --test: no test of any stage matches 't.py::tset_a'; did you mean 't.py::test_a'?\n");
}

TEST_CASE("--here keeps the stages that the machine can run along with their needs") {
  const Catalog catalog =
      load({.stages = "- {name: A10-X, list: plain}\n- {name: A100-X, list: plain}\n- {name: Any, gpu: '*', "
                      "list: plain}\n"
                      "- {name: A100-2_GPUs-X, list: plain}\n- {name: CPU-After, list: plain, needs: A10-X}",
            .plain = "t"});
  const Plan plan =
      plan_of(catalog, {{.add_multi_gpu = true, .here = true}, {}, gpus_named({"NVIDIA A100 80GB PCIe"})});
  CHECK(stage_names(plan) == Names{"A100-X", "Any"});
  CHECK_FALSE(plan.full());
  CHECK(plan.not_here.at(0).reason == "needs 1 x A10; this machine has 1 x NVIDIA A100 80GB PCIe");
}

TEST_CASE("a stage that gets no entry is an error that names the clause") {
  const Catalog catalog = load({.stages = "- {name: A10-X, list: l, shards: 2}",
                                .lists = "l:\n- condition:\n    wildcards: {gpu: '*h100*'}\n  tests: [t]"});
  CHECK(messages_of(catalog, {}) ==
        "stages.yml:2: error: the stage 'A10-X' gets no test from the list 'l': lists.yml:4 wants 'gpu: "
        "*h100*' but gpu is A10\n");
}

}  // namespace proctor::testing
