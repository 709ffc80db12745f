#include "check/lint.hpp"

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

std::string findings_text(Findings findings) {
  sort_findings(findings);
  Names texts;
  for (const Finding& finding : findings) {
    texts.push_back(to_string(Diagnostic{finding.severity, finding.where, finding.message}));
  }
  return join(texts, "\n");
}

std::string waiver_findings(const std::string& waives, const std::string& entries = "t.py::x") {
  const Catalog catalog =
      load({.stages = "- {name: H100-X, list: plain, shards: 1}\n- {name: B200-X, list: plain}",
            .plain = entries,
            .waives = waives});
  return findings_text(lint_waivers(TestIndex(catalog)));
}

TEST_CASE("a waiver without its folder is dead, and the full name is suggested") {
  CHECK(waiver_findings("t.py::x SKIP", "acc/t.py::x") ==
        "waives.txt:1: error: no list has 't.py::x'; did you mean 'acc/t.py::x'?");
}

TEST_CASE("each misspelling is reported with its correction") {
  const std::string start = "waives.txt:1: error: this line matches nothing: ";
  CHECK(waiver_findings("full:sm_90/t.py::x SKIP") ==
        start + "an architecture is written 'sm90', not 'sm_90'; write 'full:sm90/t.py::x SKIP'");
  CHECK(waiver_findings("H100/t.py::x SKIP (r)") == start +
                                                        "without 'full:' before it, 'H100/' counts as part "
                                                        "of the name; write 'full:H100/t.py::x SKIP (r)'");
  CHECK(waiver_findings("t.py::x TIMEOUT (9) SKIP") ==
        start + "TIMEOUT belongs in the list, and here counts as part of the name; write 't.py::x SKIP'");
  CHECK(waiver_findings("t.py::x skip (r) # c") ==
        start +
            "a marker is in capitals, so 'skip' counts as part of the name; write 't.py::x SKIP (r) # c'");
  CHECK(waiver_findings("SM_90/t.py::x ISOLATION Xfail").ends_with("write 'full:sm90/t.py::x XFAIL'"));
  CHECK(contains(waiver_findings("full:H100,B200/t.py::x SKIP"), "write one line for each"));
}

TEST_CASE("a scope that names no stage is only a warning") {
  const std::string start = "names no stage, so only a run outside the stage files can use it";
  CHECK(waiver_findings("full:L20/t.py::x SKIP") == "waives.txt:1: warning: the scope 'L20' " + start);
  CHECK(waiver_findings("full:DGX_H100/t.py::x SKIP").ends_with(start + "; the stages spell it H100"));
  CHECK(waiver_findings("full:H100-X/t.py::x SKIP").empty());
  CHECK(waiver_findings("full:H100-X-1/t.py::x SKIP\nfull:sm100/t.py::x SKIP").empty());
}

TEST_CASE("both lines of a duplicate are shown") {
  CHECK(waiver_findings("t.py::x SKIP (bug 1)\nt.py::x SKIP (bug 2)") ==
        "waives.txt:1: warning: line 2 names this test again and wins over this line\n"
        "waives.txt:2: error: 't.py::x' is waived twice: SKIP (bug 2) here, and SKIP (bug 1) on line 1; keep "
        "one line");
}

TEST_CASE("a waiver is not dead when an entry could hold it") {
  for (const char* entry :
       {"unittest/ops", "unittest/ops/t.py", "unittest/ops/t.py::TestK", "unittest/ops -k fast",
        "unittest/a.py unittest/ops", "unittest/ops/t.py::TestK::test_a"}) {
    CHECK(waiver_findings("unittest/ops/t.py::TestK::test_a[1] SKIP", entry).empty());
  }
  CHECK(waiver_findings("unittest/t.py SKIP", "unittest/t.py::test_a[1]").empty());
}

TEST_CASE("a waiver is dead when no entry could hold it") {
  for (const auto& [waiver, entry] : {std::pair{"unittest/ops", "unittest/ops -k fast"},
                                      {"unittest/ops/sub", "unittest/ops"},
                                      {"unittest/ops_x/t.py", "unittest/ops"},
                                      {"unittest/ops/t.py", "unittest/ops --ignore=unittest/ops/t.py"},
                                      {"acc/t.py::test_a", "acc/t.py::test_a[1]"},
                                      {"acc/t.py", "acc/t.py::test_a"},
                                      {"t.py::x", "t.py::x_long"}}) {
    CHECK(waiver_findings(std::string(waiver) + " SKIP", entry)
              .starts_with("waives.txt:1: error: no list has"));
  }
  CHECK(contains(waiver_findings("t.py::x"), "has no marker"));
}

TEST_CASE("a line that changes nothing is shadowed") {
  const std::string start = "waives.txt:1: warning: this line changes nothing, because line 2 covers it";
  CHECK(waiver_findings("full:H100/t.py::x XFAIL\nt.py::x SKIP").starts_with(start));
  CHECK(waiver_findings("full:H100/t.py::x SKIP\nfull:sm90/t.py::x SKIP").starts_with(start));
  CHECK(waiver_findings("unittest/t.py::test_a SKIP\nunittest/t.py SKIP", "unittest/").starts_with(start));
  CHECK(waiver_findings("t.py::x SKIP\nfull:H100/t.py::x XFAIL").empty());
  CHECK(waiver_findings("t.py::x SKIP\nfull:H100/t.py::x").empty());
}

TEST_CASE("lines that upstream cannot read get a warning") {
  CHECK(contains(waiver_findings("t.py::x SKIP (see #3)"), "would reject the whole file"));
  CHECK(contains(waiver_findings("t.py::x SKIP (a (b) c)"), "ends the reason at the first ')'"));
  CHECK(contains(waiver_findings("t.py::x SKIP (was XFAIL once)"), "takes the first 'XFAIL' for the marker"));
  CHECK(waiver_findings("t.py::x SKIP (SKIP for now) # (https://chat.example/1)").empty());
}

TEST_CASE("unselected blocks, empty stages and repeated entries are reported") {
  const Catalog catalog =
      load({.stages = "- {name: H100-CPP, list: l}\n- {name: B200-X, list: l}\n- {name: CPU-X, list: plain}",
            .plain = "a\nb\na",
            .lists = "l:\n"
                     "- {condition: {wildcards: {gpu: h100}}, tests: [t]}\n"
                     "- {condition: {wildcards: {gpu: h100}}, tests: [t]}\n"
                     "- {condition: {wildcards: {gpu: h100}, terms: {backend: triton}}, tests: [u]}"});
  const std::string text = findings_text(lint_lists_and_stages(catalog));
  CHECK(lines(text).size() == 4);
  CHECK(contains(text, "lists.yml:4: warning: H100-CPP already gets 't' from line 3"));
  CHECK(contains(text,
                 "lists.yml:5: warning: no stage selects this block of 1 test: line 5 wants 'backend: "
                 "triton', but for H100-CPP"));
  CHECK(contains(text, "plain.txt:3: warning: 'a' is already on line 1"));
  CHECK(contains(text, "stages.yml:3: error: the stage 'B200-X' gets no test"));
}

}  // namespace
}  // namespace proctor::testing
