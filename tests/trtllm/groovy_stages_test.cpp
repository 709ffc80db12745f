#include "trtllm/groovy_stages.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "support/project.hpp"
#include "support/property.hpp"
#include "support/repeated.hpp"
#include "trtllm/stage_import.hpp"

namespace proctor::testing {
namespace {

// Returns one line for each stage, followed by the warnings.
std::string read_pipeline(const std::string& groovy) {
  Diagnostics diagnostics;
  std::string text;
  for (const JenkinsStage& stage : parse_groovy_stages({"p.groovy", groovy}, diagnostics)) {
    text += fmt::format("{} {} {}/{} {}x{}\n", stage.name, stage.list, stage.shard, stage.shards, stage.gpus,
                        stage.nodes);
  }
  return text + diagnostics.text();
}

TEST_CASE("literal stage maps are read, but not those in comments or strings") {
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

TEST_CASE("ranges and buildStageConfigs expand to shards") {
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

TEST_CASE("sanity checks and stages without a list are read") {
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

std::string messages_of_import(const std::string& groovy) {
  Diagnostics diagnostics;
  translate_stages(parse_groovy_stages({"p", groovy}, diagnostics), {"l"}, diagnostics);
  return diagnostics.text();
}

TEST_CASE("Groovy that multiplies its work or its memory meets a limit") {
  const std::string limit = "past the limit of a million steps";
  CHECK(contains(
      messages_of_import("a = " + repeated("(1..9999).collectEntries { [it, ", 4) + "1" + repeated("] }", 4)),
      limit));
  CHECK(contains(messages_of_import("a = (1..99).collectEntries { def b = [b, b]; [it, 1] }"), limit));
  CHECK(contains(messages_of_import("a = [" + repeated("1..9999, ", 200) + "]"), limit));
  CHECK(contains(messages_of_import(repeated("a = {", 5000)), limit));
  CHECK(messages_of_import("a = (1..9999).collectEntries { def b = [b]; [it, 1] }").empty());
}

TEST_CASE("a Groovy sum that would overflow is unknown") {
  CHECK(contains(messages_of_import("n = 1\n" + repeated("n = n + n\n", 64) +
                                    "x86TestConfigs = [A: ['p', 'l', 1, 1, n]]"),
                 "a field of 'A' is missing or computed"));
}

TEST_CASE("shards multiply neither long names nor the count of stages without bound") {
  CHECK(contains(
      messages_of_import("x86TestConfigs = buildStageConfigs('" + repeated("A", 1001) + "', 'p', 'l', 9999)"),
      "pass the limit of 1000 bytes"));
  CHECK(
      contains(messages_of_import("x86TestConfigs = [" + repeated("'A@-1': ['p', 'l', 1, 9999], ", 11) + "]"),
               "p:1: error: the stages and their shards pass the limit of 100,000 stages here\n"));
}

TEST_CASE("a row with an empty list name is not taken for a stage that runs code") {
  CHECK(contains(messages_of_import("x86TestConfigs = ['A-1-B': ['p', '', 1, 2]]"), "not imported: a field"));
}

}  // namespace
}  // namespace proctor::testing
