#include <fmt/core.h>

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/repeated.hpp"
#include "trtllm/groovy_stages.hpp"

namespace proctor::testing {
namespace {

constexpr const char* k_later_stage = "\nSBSATestConfigs = ['Z-1': ['z', 'l', 1, 1]]\n";

// Returns the names of the stages, followed by the warnings.
std::string names_and_warnings(const std::string& groovy) {
  Diagnostics diagnostics;
  std::string text;
  for (const JenkinsStage& stage : parse_groovy_stages({"p", groovy}, diagnostics)) {
    text += stage.name + "\n";
  }
  return text + diagnostics.text();
}

TEST_CASE("no valid string hides the stages that follow it") {
  for (const char* code :
       {R"g(sh """echo ${x.replace('{', '(')}""")g", R"g(sh """${x.replaceAll(/["'{]/, "}")}""")g",
        R"g(sh """${a.collect { "${it.b('"""')}" }}""")g", R"g(sh """\${ \\${x}""")g",
        R"g(x = $/ ''' $/ /$)g", "x = \"${a\n.b()}\"", "x = i++ / 2", "y = ''; z = \"\""}) {
    CAPTURE(code);
    CHECK(names_and_warnings(code + std::string(k_later_stage)) == "Z-1\n");
  }
}

TEST_CASE("what is not closed costs its own line, and is reported") {
  for (const char* code :
       {"sh '''a", R"(sh """a)", R"(sh "${a)", "/* a", "x = $/ a", "x = 'a", "f(a", "x = [", "}"}) {
    CAPTURE(code);
    CHECK(names_and_warnings(code + std::string(k_later_stage)).starts_with("Z-1\np:1: warning: "));
  }
  CHECK(contains(names_and_warnings(repeated("/* a\n", 30)),
                 "p:20: warning: not imported: the rest of this file"));
}

TEST_CASE("a stage map that ends up inside a string is reported") {
  CHECK(names_and_warnings(fmt::format("sh '''a{}sh '''", k_later_stage)) ==
        "p:2: warning: not imported: SBSATestConfigs, because it was read as part of a string\n");
}

TEST_CASE("a condition or a loop around a stage is reported at its own line") {
  for (const char* code : {"if (a) {@}", "if (a)@", "if (a) { b() } else {@}", "for (i in a) {@}",
                           "a.each {@}", "while (a) { try {@} finally {} }"}) {
    CAPTURE(code);
    CHECK(names_and_warnings(replace_all(code, "@", k_later_stage))
              .starts_with("Z-1\np:1: warning: not imported: this '"));
  }
  CHECK(names_and_warnings(std::string("if (a) { b() }\nif (c) d()") + k_later_stage) == "Z-1\n");
}

TEST_CASE("a variable that a condition or a loop changes is not taken for a constant") {
  for (const char* change :
       {"if (a) { n = 3 }", "n++", "--n", "n *= 2", "n /= 2", "a.n = 3", "def f(n) {}"}) {
    CAPTURE(change);
    CHECK(contains(
        names_and_warnings(fmt::format("def n = 2\n{}\nx86TestConfigs = ['A-1': ['a', 'l', 1, n]]", change)),
        "p:3: warning: not imported: a field of 'A-1'"));
  }
}

TEST_CASE("other stage maps, and changes to a known one, are reported") {
  for (const char* code :
       {"extra = ['A-1': ['a', 'l', 1, 1]]", "extra['A-1'] = ['a', 'l', 1, 1]",
        "extra += buildStageConfigs('A')", "def imageConfigs = ['A': [name: 'B']]", "SBSATestConfigs = [:]",
        "SBSATestConfigs.clear()", "SBSATestConfigs['Z-1'][3] = 2", "SBSATestConfigs.Y = ['a', 'l', 1, 1]",
        "SBSATestConfigs.keySet().removeAll { true }", "x86TestConfigs = cbtsResizeSplits(other)",
        "x86TestConfigs = ['A-1': ['a', 'l', 1, 1]]\n ? a : b"}) {
    CAPTURE(code);
    CHECK(names_and_warnings(k_later_stage + std::string(code))
              .starts_with("Z-1\np:3: warning: not imported: "));
  }
}

TEST_CASE("a stage that is made in a way that the reader does not know is reported once") {
  for (const char* code :
       {"SBSATestConfigs?.putAll(@)", "def extra() { return @ }", "jobs += @.collectEntries { it }",
        "extra = @", "add(SBSATestConfigs, 'A-1', 'a', 'l0_a')", "alias.put('A-1', ['a', 'l0_a', 1, 1])",
        "extra = (1..n).collectEntries { [\"A-$it\", ['a', 'l0_a', it, n]] }",
        "jobs['A-1'] = { run(pipeline, 'a', 'perf_l0_a') }", "all = a + buildStageConfigs('A', 'a', 'l')",
        "more = load 'more.groovy'"}) {
    CAPTURE(code);
    const std::string text =
        names_and_warnings(k_later_stage + replace_all(code, "@", "['A-1': ['a', 'l0_a', 1, 1]]"));
    CHECK(text.starts_with("Z-1\np:3: warning: not imported: "));
    CHECK(lines(text).size() == 2);
  }
}

TEST_CASE("code that only reads stages and lists is not reported") {
  CHECK(names_and_warnings(R"(
    def buildStageConfigs(name) { if (list == "l0_a") { sh "cat lists/l0_a.yml" } }
    x86TestConfigs = cbtsResizeSplits(['A-1': ['a', 'l0_a', 1, 1, 1, false]])
    x86TestConfigs = cbtsResizeSplits(x86TestConfigs)
    all += x86TestConfigs.keySet().findAll { run(pipeline, "l0_sanity_check") })") == "A-1\n");
}

TEST_CASE("a field of a stage whose value or meaning is not known is reported") {
  for (const char* code :
       {"x86TestConfigs = ['A-1': ['a', 'l', 1, 1, 1, 2]]",
        "x86SlurmTestConfigs = ['A-1': ['a', 'l', 1, 1, 1, 1, useBatch]]",
        "x86SlurmTestConfigs = ['A-1': ['a', 'l', 1, 1, 1, 1, false, false, true]]",
        "x86SlurmTestConfigs = buildStageConfigs('A', 'a', 'l', 1, 1, 1, false, false, true)"}) {
    CAPTURE(code);
    CHECK(names_and_warnings(code).starts_with("A-1\np:1: warning: not imported: the further "));
  }
}

}  // namespace
}  // namespace proctor::testing
