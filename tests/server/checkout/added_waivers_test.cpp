#include "server/checkout/added_waivers.hpp"

#include "plan/plan.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

Names selected_for_waivers(Catalog& catalog, const std::set<std::string>& relying = {}) {
  select_only_checks(catalog, "waives/waives.txt", relying);
  Diagnostics diagnostics;
  Names selected;
  for (const PlannedStage& stage : make_plan(catalog, {{}, {"waives/waives.txt"}}, diagnostics).stages) {
    selected.push_back(stage.name);
  }
  return selected;
}

}  // namespace

TEST_CASE("a change only adds waivers if it makes no test run or count") {
  const auto only_adds = [](const std::string& before, const std::string& after) {
    Files files{.stages = "- {name: H100-One, list: plain}\n", .plain = "./a\n./b\n", .waives = before};
    const Waivers old = load(files).waivers;
    files.waives = after;
    return only_adds_waivers(old, load(files));
  };
  CHECK(only_adds("./a SKIP\n", "./a SKIP\nfull:H100/./b XFAIL\n"));
  CHECK(only_adds("./a XFAIL\n", "./a XFAIL\nfull:H100/./a SKIP\n"));
  CHECK_FALSE(only_adds("./a SKIP\n", "# a comment\n./a SKIP\n"));
  CHECK_FALSE(only_adds("./a SKIP\n", "./b SKIP\n"));
  CHECK_FALSE(only_adds("./a SKIP\n", "./a SKIP\nfull:H100/./a XFAIL\n"));
  CHECK_FALSE(only_adds("./a SKIP\n", "./a SKIP\nfull:H100/./a\n./b SKIP\n"));
}

TEST_CASE("added waivers select only the steps that check something without a GPU") {
  Catalog catalog =
      load({.config = "changes: {only: [{paths: ['waives/*'], drop: [CPU-Docs]}]}\n",
            .stages = "- {name: CPU-Lint, run: [x], outputs: []}\n"
                      "- {name: CPU-Docs, run: [x]}\n"
                      "- {name: CPU-Spelling, run: [x]}\n"
                      "- {name: CPU-Build, run: [x]}\n"
                      "- {name: H100-Smoke, run: [x]}\n"
                      "- {name: CPU-Report, run: [x], needs: [H100-Tests]}\n"
                      "- {name: H100-Tests, list: plain, shards: 2, needs: [CPU-Lint, CPU-Build]}\n",
            .plain = "./a\n./b\n"});
  CHECK(selected_for_waivers(catalog) == Names{"CPU-Lint", "CPU-Spelling"});
}

TEST_CASE("added waivers still select the stages that the project ties to the waive file") {
  const auto selected = [](const std::string& config, const std::string& inputs = "[src]",
                           const std::set<std::string>& relying = {}) {
    Catalog catalog =
        load({.config = config,
              .stages = "- {name: CPU-Build, run: [x]}\n"
                        "- {name: CPU-Format, list: plain, needs: [CPU-Build], inputs: {only: " +
                        inputs +
                        "}}\n"
                        "- {name: H100-Tests, list: plain}\n",
              .plain = "./a\n"});
    return selected_for_waivers(catalog, relying);
  };
  const Names with_format{"CPU-Build", "CPU-Format"};
  CHECK(selected("").empty());
  CHECK(selected("", "[waives]") == with_format);
  CHECK(selected("", "[src]", {"H100-Tests"}) == Names{"H100-Tests"});
  CHECK(selected("changes: {add: [{paths: ['waives/*'], stages: [CPU-Format]}]}\n") == with_format);
  CHECK(selected("changes: {add: [{paths: ['src/*'], stages: [CPU-Format]}]}\n").empty());
  CHECK(selected("changes: {only: [{paths: ['waives/*'], keep: ['*-Format']}]}\n") == with_format);
  CHECK(selected("changes: {only: [{paths: ['waives/*'], keep: []}]}\n", "[waives]").empty());
}

TEST_CASE("a stage relies on a skipped CTest set-up, and on a skipped case under a floor") {
  CtestTies ties;
  ties.read(
      "set_tests_properties(prepare PROPERTIES FIXTURES_SETUP data)\n"
      "set_tests_properties(gemm PROPERTIES FIXTURES_REQUIRED data)\n");
  const auto relies = [&](const std::string& waives) {
    const Catalog catalog =
        load({.config = "runners: [{match: '*.py*', kind: pytest}, {match: '*', kind: ctest, dir: build}]\n"
                        "floors: [{test: 'perf.py', metric: speed, gpu: '*', min: 1}]\n",
              .stages = "- {name: H100-One, list: plain}\n",
              .plain = "prepare\ngemm\nperf.py\nunit.py\n",
              .waives = waives});
    return stages_relying_on_waived({}, catalog, ties).contains("H100-One");
  };
  CHECK(relies("prepare SKIP\n"));
  CHECK(relies("perf.py::test_speed SKIP\n"));
  CHECK_FALSE(relies("gemm SKIP\nperf.py SKIP\nunit.py::test_a SKIP\n"));
  CHECK_FALSE(relies("prepare UNSTABLE\n"));
}

}  // namespace proctor::testing
