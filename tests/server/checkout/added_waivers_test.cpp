#include "server/checkout/added_waivers.hpp"

#include "plan/plan.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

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
  select_only_checks(catalog, "waives/waives.txt");
  Diagnostics diagnostics;
  Names selected;
  for (const PlannedStage& stage : make_plan(catalog, {{}, {"waives/waives.txt"}}, diagnostics).stages) {
    selected.push_back(stage.name);
  }
  CHECK(selected == Names{"CPU-Lint", "CPU-Spelling"});
}

}  // namespace proctor::testing
