#include "base/text.hpp"
#include "plan/facts.hpp"
#include "plan/pytest_entry.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

bool selects(const std::string& condition, const Facts& facts) {
  const Catalog catalog = load({.lists = "l: [{condition: " + condition + ", tests: [t]}]"});
  return !selected_entries(catalog.lists.at("l"), facts).empty();
}

// For each stage, the marker of the test `t`.
std::string markers(const std::string& waives) {
  const Catalog catalog =
      load({.stages = "- {name: H100-X-1, list: plain}\n- {name: DGX_H100-X-1, list: plain}\n"
                      "- {name: B200-X-1, list: plain}\n- {name: CPU-X-1, list: plain}",
            .plain = "t",
            .waives = waives});
  Names found;
  for (const PlannedStage& stage : plan_of(catalog).stages) {
    const auto& waiver = stage.tests.at(0).waiver;
    found.emplace_back(waiver ? to_string(waiver->marker) : "-");
  }
  return join(found, " ");
}

}  // namespace

TEST_CASE("terms, ranges and wildcards") {
  CHECK(selects("{terms: {backend: pytorch}}", {{"backend", {"pytorch"}}}));
  CHECK_FALSE(selects("{terms: {backend: pytorch}}", {{"backend", {"PyTorch"}}}));
  CHECK(selects("{terms: {compute_capability: [9.0, 10.3]}}", {{"compute_capability", {"9"}}}));
  CHECK(selects("{terms: {supports_fp8: True}}", {{"supports_fp8", {"true"}}}));
  CHECK(selects("{ranges: {n: {gt: 1, lte: 8.6}}}", {{"n", {"8.6"}}}));
  CHECK_FALSE(selects("{ranges: {n: {gt: 1}}}", {{"n", {"1"}}}));
  CHECK_FALSE(selects("{ranges: {n: {lt: 9}}}", {{"n", {"na"}}}));
  CHECK(selects("{wildcards: {gpu: ['*h100*', '*b200*']}}", {{"gpu", {"GB200"}}}));
  CHECK(selects("{wildcards: {cpu: aarch64}, terms: {a: b}, ranges: {n: {gte: 1}}}", {}));
}

TEST_CASE("a list's gpu clause fits any of the type's names") {
  const Catalog catalog = load({.stages = "- {name: DGX_B300-X, list: plain}"});
  const Facts facts = stage_facts(catalog.definitions.at(0));
  CHECK(
      selects("{wildcards: {gpu: '*gb110*'}, terms: {supports_fp8: true, compute_capability: 10.3}}", facts));
  CHECK_FALSE(selects("{wildcards: {gpu: '*h100*'}}", facts));
}

TEST_CASE("waiver scopes") {
  CHECK(markers("t SKIP") == "SKIP SKIP SKIP SKIP");
  CHECK(markers("full:H100/t SKIP") == "SKIP - - -");
  CHECK(markers("full:DGX_H100-X-1/t XFAIL") == "- XFAIL - -");
  CHECK(markers("full:sm90/t UNSTABLE") == "UNSTABLE UNSTABLE - -");
  CHECK(markers("full:CPU/t SKIP") == "- - - SKIP");
  CHECK(markers("full:h100/t SKIP\nH100/t SKIP\nfull:sm_90/t SKIP\nfull:H*/t SKIP") == "- - - -");
  CHECK(markers("t SKIP\nfull:B200/t XFAIL\nfull:CPU/t") == "SKIP SKIP XFAIL -");
}

TEST_CASE("an sm waiver on an any-GPU stage waits for the device") {
  const Catalog catalog =
      load({.stages = "- {name: Any, gpu: '*', list: plain}", .plain = "t", .waives = "full:sm90/t SKIP"});
  const PlannedTest test = plan_of(catalog).stages.at(0).tests.at(0);
  CHECK_FALSE(test.waiver);
  CHECK(test.waiver_on(90));
  CHECK_FALSE(test.waiver_on(100));
}

TEST_CASE("F5: a name that begins another is a test of its own") {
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

TEST_CASE("needs are pulled in, whole and first") {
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
  CHECK(
      messages_of(catalog, {{.stage_list = {"CPU-X"}, .tests = {"*test_a"}}}) ==
      "proctor: error: --test: no test of the selected stages matches '*test_a'; it is in A10-Post-Merge\n");
  CHECK(
      messages_of(catalog, {{.tests = {"t.py::tset_a"}}}) ==
      "proctor: error: --test: no test of any stage matches 't.py::tset_a'; did you mean 't.py::test_a'?\n");
}

TEST_CASE("--here keeps what the machine can serve, needs included") {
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

TEST_CASE("a pytest entry splits into targets and options") {
  const PytestEntry entry =
      parse_pytest_entry(R"x(./a/ b.py::T -k "x and [y]" -m gpu2 --ignore a/slow --ignore=a/z)x").value();
  CHECK(entry.targets == Names{"a", "b.py::T"});
  CHECK(entry.keywords == "x and [y]");
  CHECK(entry.marks == "gpu2");
  CHECK(entry.options == Names{"--ignore", "a/slow", "--ignore=a/z"});
  CHECK(parse_pytest_entry(R"(t.py::x[it's a "b\n" [1] c] u.py::y[2])").value().targets ==
        Names{R"(t.py::x[it's a "b\n" [1] c])", "u.py::y[2]"});
  CHECK_FALSE(parse_pytest_entry("t.py -k"));
}

TEST_CASE("inner waivers: the most specific line wins, and folders never match") {
  const Catalog catalog = load({.stages = "- {name: CPU-X, list: plain}",
                                .waives = "unittest/d/t.py SKIP\nunittest/d/t.py::T::a "
                                          "XFAIL\nunittest/d/t.py::T::a[2]\nunittest/d SKIP\ni.py::x SKIP"});
  const auto marker = [&](const std::string& entry, const std::string& id) {
    const auto inner =
        case_waivers(catalog.waivers, entry, waiver_target(catalog.definitions[0], catalog.stages[0].name));
    const auto waiver = waiver_of_case(inner, entry, id);
    return std::string(waiver ? to_string(waiver->marker) : "-");
  };
  CHECK(marker("unittest/d -k a", "unittest/d/t.py::T::b") == "SKIP");
  CHECK(marker("unittest/d -k a", "unittest/d/t.py::T::a[1]") == "XFAIL");
  CHECK(marker("unittest/d -k a", "unittest/d/t.py::T::a[2]") == "-");
  CHECK(marker("unittest/d -k a", "unittest/d/u.py::c") == "-");
  CHECK(marker("unittest/d/t.py::T::b", "unittest/d/t.py::T::b") == "SKIP");
  CHECK(marker("i.py::x[p]", "i.py::x[p]") == "-");
  CHECK(marker("i.py", "i.py::x[p]") == "SKIP");
}

}  // namespace proctor::testing
