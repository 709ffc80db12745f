#include "trtllm/jenkins_stages.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "support/project.hpp"
#include "support/property.hpp"
#include "trtllm/stage_import.hpp"

namespace proctor::testing {
namespace {

// One line for each stage, then the warnings.
std::string read_pipeline(const std::string& groovy) {
  Diagnostics diagnostics;
  std::string text;
  for (const JenkinsStage& stage : parse_groovy_stages({"p.groovy", groovy}, diagnostics)) {
    text += fmt::format("{} {} {}/{} {}x{}\n", stage.name, stage.list, stage.shard, stage.shards, stage.gpus,
                        stage.nodes);
  }
  return text + diagnostics.text();
}

TEST_CASE("literal maps, without what is commented out or quoted") {
  CHECK(read_pipeline(R"groovy(
    sh "rm -rf **/*.xml ${x ? "it's" : '"'}"
    ok = name ==~ /["']+/
    help = """ x86TestConfigs = ["Quoted-1": ["p", "l", 1, 1]] """
    x86TestConfigs = [
        "A-1": ["a", "l", 1, 2],
        // "B-1": ["a", "l", 1, 1],
        /* "C-1": ["a", "l", 1, 1], */
        'D-4_GPUs-1': ["http://d", "l", 1, 1, 4, true],
    ]
    x86TestConfigs = cbtsResizeSplits(x86TestConfigs)
    x86SlurmTestConfigs = ["E-1": ["e", "l", 1, 1, 16, 2, true]]
    multiNodesSBSAConfigs = ["F-1": ["f", "l", 1, 1, 8]])groovy") ==
        "A-1 l 1/2 1x1\nD-4_GPUs-1 l 1/1 4x1\nE-1 l 1/1 16x2\nF-1 l 1/1 8x2\n");
}

TEST_CASE("ranges and the builder") {
  CHECK(read_pipeline(R"groovy(
    multiNodesSBSAConfigs = [:]
    def n = 2
    multiNodesSBSAConfigs += (1..n).collectEntries { i ->
        ["G-${i}".toString(), ["g", "big", i, n, 8, 2]]
    }
    multiNodesSBSAConfigs += (1..1).collectEntries { [("H-" + it): ["g", "big", it, 1, 4 * 3, n + 1]] }
    multiNodesSBSAConfigs += buildStageConfigs(
        "I", // why
        "auto:g",
        "big",
        2,
        8,
        2,
        true
    ))groovy") == "G-1 big 1/2 8x2\nG-2 big 2/2 8x2\nH-1 big 1/1 12x3\nI-1 big 1/2 8x2\nI-2 big 2/2 8x2\n");
}

TEST_CASE("sanity checks and stages without a list") {
  CHECK(read_pipeline(R"groovy(
    docBuildConfigs = ["CPU-Build_Docs": [spec, { sh "make ]" }]]
    if (arm) { docBuildConfigs = [:] }
    def name = "CPU-Flow"
    agentFlowTestConfigs = [(name): [spec, { run(name) }]]
    x86SanityCheckConfigs = ["PY312": [IMAGE, "A10", pipeline.TRIPLE, true]])groovy") ==
        "CPU-Build_Docs  1/1 1x1\nCPU-Flow  1/1 1x1\nA10-PackageSanityCheck-PY312 l0_sanity_check 1/1 1x1\n");
}

TEST_CASE("what cannot be read is reported by line, and its neighbours are kept") {
  const std::string text = read_pipeline(R"groovy(x86TestConfigs = [
        "A-1": ["a", "l", 1, 1, big ? 8 : 4],
        "B-${suffix()}": ["a", "l", 1, 1],
        "C-1": ["a", "l", 1, 1],
    ]
    SBSATestConfigs = load("more.groovy")
    x86TestConfigs.remove("C-1")
    windowsTestConfigs = ["W-1": ["w", "l", 1, 1]])groovy");
  CHECK(text.starts_with("C-1 l 1/1 1x1\np.groovy:2: "));
  for (const int line : {2, 3, 6, 7, 8}) {
    CHECK(contains(text, fmt::format("p.groovy:{}: warning: not imported", line)));
  }
}

TEST_CASE("whatever the pipeline holds, the stage files that come of it can be read") {
  const auto pieces =
      split(R"groovy(x86TestConfigs| = | += |[|]|(|)|{|}|,|:|"|'|/|/*|$|${|1|..|.collectEntries|->|it|\|
|buildStageConfigs|
x86TestConfigs = ["A-1": ["p", "plain", 1, 2], "A-2": ["p", "plain", 1, 1]]
|
SBSATestConfigs = ["A": ["p", "plain", 1, 1], "A-2-[Post-Merge]": ["p", "gone", 2, 2]]
)groovy",
            '|');
  check_property(2000, [&] {
    std::string groovy;
    for (int count = any_int(0, 30); count > 0; --count) {
      groovy += pieces[static_cast<size_t>(any_int(0, static_cast<int>(pieces.size()) - 1))];
    }
    Diagnostics diagnostics;
    const auto imported =
        translate_stages(parse_groovy_stages({"p.groovy", groovy}, diagnostics), {"plain"}, diagnostics);
    for (const auto& [name, text] : imported.files) {
      RC_ASSERT(load({.stages = text.substr(text.find("  - ")), .plain = "t"}).stages.size() ==
                imported.stages);
    }
  });
}

}  // namespace
}  // namespace proctor::testing
