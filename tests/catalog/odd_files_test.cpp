#include "base/text.hpp"
#include "catalog/waiver_text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"
#include "support/repeated.hpp"
#include "trtllm/jenkins_stages.hpp"
#include "trtllm/stage_import.hpp"

namespace proctor::testing {
namespace {

std::string mistakes_in_tests(const std::string& tests) {
  Diagnostics diagnostics;
  parse_yaml_lists({"l.yml", "version: 0.0.1\nl:\n- condition: {}\n  tests:\n" + tests}, diagnostics);
  return diagnostics.text();
}

std::string mistakes_in_durations(const std::string& text) {
  Diagnostics diagnostics;
  parse_durations({"d.json", text}, diagnostics);
  return diagnostics.text();
}

std::string messages_of_import(const std::string& groovy) {
  Diagnostics diagnostics;
  translate_stages(parse_groovy_stages({"p", groovy}, diagnostics), {"l"}, diagnostics);
  return diagnostics.text();
}

TEST_CASE("a Ctrl-D does not end a YAML file in silence") {
  CHECK(mistakes_in_tests("  - a\n\x04\n  - b\n") ==
        "l.yml:6: error: not valid YAML: this line holds the control character Ctrl-D; delete it\n");
}

TEST_CASE("YAML escapes bring neither NUL nor a line end into an entry") {
  CHECK(mistakes_in_tests(R"(  - "a\0b")") ==
        "l.yml:5: error: an escape in this value stands for NUL; use single quotes to keep a backslash\n");
  CHECK(mistakes_in_tests(R"(  - "a\rb")").starts_with("l.yml:5: error: an entry is one line of text"));
}

TEST_CASE("a mistake at the end of a file is on its last line") {
  CHECK(mistakes_in_tests("  - a\n  -\n").starts_with("l.yml:6: error: an empty entry"));
  CHECK(mistakes_in_durations("{\n\"a\":\n").starts_with("d.json:2: error: not valid JSON"));
}

TEST_CASE("a long line of entries is read once") {
  CHECK(mistakes_in_tests("    [" + repeated("run @, ", 20'000) + "a b\n     c]\n").empty());
}

TEST_CASE("durations are refused when nested deeply, and keep any name") {
  CHECK(mistakes_in_durations("\n" + repeated("[", 100))
            .starts_with("d.json:2: error: the JSON is nested past the limit of 64 levels"));
  Durations durations;
  const std::string name = "t[\xEF\xBB\xBF]";
  durations.set(name, Seconds(2));
  Diagnostics diagnostics;
  const Source saved = decode_source("d.json", durations.to_json(), diagnostics).value();
  CHECK(parse_durations(saved, diagnostics).of(name) == Seconds(2));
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
                 "a slot of 'A' is missing or computed"));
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
  CHECK(contains(messages_of_import("x86TestConfigs = ['A-1-B': ['p', '', 1, 2]]"), "not imported: a slot"));
}

TEST_CASE("a waiver whose expiry would be read back otherwise is refused") {
  CHECK(!format_waiver({"", "t", Marker::skip, "r", "", "next week"}));
}

TEST_CASE("a Slurm time has neither signs nor endless digits") {
  CHECK(!parse_slurm_time("+5"));
  CHECK(!parse_slurm_time("9000000000000000000-0"));
  CHECK(parse_slurm_time("365-00:00:00") == Seconds(365 * 86400));
}

}  // namespace
}  // namespace proctor::testing
