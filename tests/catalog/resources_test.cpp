#include "agent/frameworks/pytest_parts.hpp"
#include "base/text.hpp"
#include "check/lint.hpp"
#include "evidence/plan_terms.hpp"
#include "server/checkout/fewer_gpus.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

Files with_rules(const std::string& rules, const std::string& split = "none") {
  return {
      .config = "runners: [{match: '*.py*', kind: pytest, split: " + split + "}]\nresources: [" + rules + "]",
      .stages = "- {name: H100-4_GPUs-X, list: plain}",
      .plain = "unit/a.py\nunit/b.py::test_b[1]\n./big.sh\n",
      .durations = R"({"unit/a.py": 70, "unit/b.py::test_b[1]": 70, "./big.sh": 100})"};
}

Plan plan_of_all(const Catalog& catalog) {
  return plan_of(catalog, {{.stage_list = {"*"}}});
}

TEST_CASE("a resources rule that cannot work is refused with its line") {
  const auto [rule, message] = GENERATE(table<std::string, std::string>({
      {"{gpus: 1}", "needs 'test', 'marker' or 'resource_group'"},
      {"{test: a}", "needs 'gpus' or 'gpu_memory_gib'"},
      {"{test: a, gpus: 0}", "gpus"},
      {"{test: a, gpu_memory_gib: 10240}", "is in GiB, and must be above 0 and at most 1024, not 10240"},
      {"{test: a, gpu_memory_gib: -1}", "must be above 0"},
      {"{marker: not slow, gpus: 1}", "'not slow' is not a marker's name"},
      {"{marker: m, resource_group: gpus, gpus: 1}", "write two rules"},
      {"{test: a, gpu_memory_gb: 1}", "gpu_memory_gib"},
  }));
  const std::string errors = errors_of(with_rules(rule));
  CAPTURE(errors);
  CHECK((contains(errors, "proctor.yml:2") && contains(errors, message)));
}

TEST_CASE("the plan's GPU time follows the rules") {
  const auto [rules, seconds] = GENERATE(table<std::string, double>({
      {"", 960},
      {"{test: 'unit/*', gpus: 1}", 540},
      {"{test: 'unit/*', gpus: 1, gpu_memory_gib: 10}", 420},
      {"{test: 'unit/*', gpu_memory_gib: 10}", 960},
      {"{test: 'unit/b.py::test_b', gpus: 2}", 820},
      {"{test: '*', stages: 'A10-*', gpus: 1}", 960},
  }));
  const Catalog catalog = load(with_rules(rules));
  CHECK(plan_of_all(catalog).gpu_time().count() == seconds);
}

TEST_CASE("an entry starts with enough GPUs for a case that has a marker") {
  const Catalog catalog = load(with_rules("{marker: two, gpus: 2}, {test: '*', gpus: 1, gpu_memory_gib: 1}"));
  const Plan plan = plan_of_all(catalog);
  const auto& tests = plan.stages[0].tests;
  CHECK(tests[0].has_case_rules);
  CHECK(tests[0].widest_demand == GpuDemand{2});
  CHECK_FALSE(tests[2].has_case_rules);
  CHECK(tests[2].widest_demand == GpuDemand{1, 1024});
}

TEST_CASE("a part takes enough for each of its cases") {
  const std::vector<ResourceRule> rules{{.marker = "two", .demand = {2}},
                                        {.test = "*::big", .demand = {1, 20}},
                                        {.test = "c.py"},
                                        {.demand = {1, 10}}};
  const std::vector<CaseTraits> cases{{"a.py::x", {"two"}}, {"a.py::y"}, {"b.py::big[1]"},
                                      {"b.py::y"},          {"c.py::y"}, {"d.py::y"}};
  CHECK(part_demands({{"a.py"}, {"b.py"}, {"c.py"}, {"d.py::y"}}, cases, rules) ==
        std::vector<GpuDemand>{{2}, {1, 20}, {}, {1, 10}});
}

TEST_CASE("check finds the resources rules that never count") {
  const auto [rules, split, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"{test: 'unit/*', gpus: 1}, {marker: m, gpus: 1, test: 'unit/a.py'}", "none",
       "an earlier rule counts"},
      {"{test: 'unti/*', gpus: 1}", "case", "no entry matches 'unti/*'"},
      {"{test: 'unit/a.py::x', gpus: 1}", "none", "an entry that is not split"},
      {"{test: 'unit/a.py::x', gpus: 1}", "case", ""},
      {"{test: '*.sh', marker: m, gpus: 1}", "none", "no pytest entry"},
      {"{resource_group: gpus, gpus: 1}", "none", "no CTest entry"},
      {"{test: '*', stages: A10, gpus: 1}", "none", "no stage matches 'A10'"},
      {"{test: '*', gpus: 2, gpu_memory_gib: 1}", "none", "only tests of one GPU share it"},
      {"{marker: m, gpus: 2}, {test: '*', gpus: 1}", "none", ""},
  }));
  CAPTURE(rules);
  const Catalog catalog = load(with_rules(rules, split));
  const Findings findings = lint_resources(TestIndex(catalog));
  REQUIRE(findings.size() == (cause.empty() ? 0 : 1));
  CHECK((cause.empty() || contains(findings[0].message, cause)));
}

TEST_CASE("a rule changes the fingerprints of only the tests that it can match") {
  const auto terms_of = [](const std::string& rules, size_t test) {
    const Catalog catalog = load(with_rules(rules));
    const PlannedStage stage = plan_of_all(catalog).stages[0];
    return test_terms(catalog, *stage.definition, stage.name, stage.tests[test], {});
  };
  CHECK(terms_of("{test: '*.sh', gpus: 1}", 0) == terms_of("", 0));
  CHECK(terms_of("{test: '*.sh', gpus: 1}", 2) != terms_of("", 2));
  CHECK(terms_of("{test: '*.sh', gpus: 1}", 2) == terms_of("{test: '*', gpus: 1}", 2));
  CHECK(terms_of("{test: '*', gpus: 1, gpu_memory_gib: 2}", 2) != terms_of("{test: '*', gpus: 1}", 2));
  CHECK(terms_of("{marker: m, gpus: 1}", 0) != terms_of("{marker: m, gpus: 2}", 0));
  CHECK(terms_of("{marker: m, gpus: 1}", 2) == terms_of("", 2));
}

TEST_CASE("a change of the rules that may cost a case GPUs is noticed") {
  const auto [before, after, is_fewer] = GENERATE(table<std::string, std::string, bool>({
      {"", "{test: '*.sh', gpus: 2}", true},
      {"", "{marker: m, gpus: 1}", true},
      {"", "{test: '*', gpus: 4}", false},
      {"", "{test: other, gpus: 1}", false},
      {"{test: '*', gpus: 1}", "", false},
      {"{test: '*', gpus: 1}", "{test: '*', gpus: 1, gpu_memory_gib: 1}", false},
      {"{test: '*', gpus: 1}", "{marker: m, gpus: 2}, {test: '*', gpus: 1}", false},
      {"{marker: m, gpus: 2}, {test: '*', gpus: 1}", "{test: '*', gpus: 1}", true},
      {"{marker: m, gpus: 2}, {marker: n, gpus: 1}", "{marker: n, gpus: 1}, {marker: m, gpus: 2}", true},
  }));
  CAPTURE(before, after);
  const Catalog old_catalog = load(with_rules(before));
  const Catalog new_catalog = load(with_rules(after));
  CHECK(gives_fewer_gpus(old_catalog, old_catalog.definitions[0], new_catalog, new_catalog.definitions[0]) ==
        is_fewer);
}

}  // namespace
}  // namespace proctor::testing
