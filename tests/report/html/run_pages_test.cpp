#include <array>

#include "base/text.hpp"
#include "report/html/gate_html.hpp"
#include "report/html/log_html.hpp"
#include "report/html/run_outline.hpp"
#include "report/html/sections.hpp"
#include "report/html/text_views.hpp"
#include "report/markdown_text.hpp"
#include "support/catch.hpp"
#include "support/records.hpp"

namespace proctor::testing {
namespace {

RunRecord run_under_way(const std::string& text) {
  RunRecord run;
  run.apply(RunStarted{{}, {{.name = "CPU-X", .tests = {text, "b"}}, {.name = "CPU-Y", .tests = {"c"}}}});
  run.apply(AttemptStarted{.number = 1, .started = Seconds(2), .log = "/logs/a.log"});
  return run;
}

TEST_CASE("while a run goes on, a test without a result is running or waiting") {
  RunRecord run = run_under_way("a");
  CHECK(describe(count_stages(run).at(0).total) == "1 running, 1 waiting");
  const std::string page = run_html(run, {.now = WallTime(std::chrono::seconds(67))});
  CHECK(contains(page, "<span data-elapsed=\"65\">1m 05s</span>"));
  CHECK(contains(page, "<span class=\"badge quiet\">waiting</span>"));
  run.apply(RunFinished{Verdict::cancelled});
  CHECK(describe(count_stages(run).at(0).total) == "2 not run");
}

TEST_CASE("the timeline shows the share of its GPUs that a test held without using") {
  const Attempt wide{
      .outcome = Outcome::passed, .duration = Seconds(4), .gpus = {0, 1}, .gpu_count = 2, .gpus_used = 1};
  const RunRecord run = played_run({.gpus = {"A", "B"}, .gpu_indices = {0, 1}}, {{"wide", {wide}}});
  const Json bar = timeline_view(run, timeline_of(run))["tracks"][1]["bars"][0];
  CHECK(bar["height"] == "22.0");
  CHECK(bar["unused"] == "11.0");
  CHECK(contains(bar["title"].get<std::string>(), "held 2 GPUs, and was seen to use 1"));
}

TEST_CASE("the Markdown of a comment is read back as it was meant") {
  const Json blocks = markdown_view(titled_list("Runs", {inline_code("a ``**b**`` c") + " in x"}, 100) +
                                    folded("More", "| A | B |\n|---|---|\n| `x` | 2 |\n\n") +
                                    code_block("```\n- y", 100) + inline_code("``z") + " ends\n");
  REQUIRE(blocks.size() == 5);
  CHECK(blocks[0]["paragraph"]["pieces"][0]["class"] == "strong");
  CHECK(blocks[1]["list"]["items"][0]["pieces"][0]["text"] == "a ``**b**`` c");
  CHECK(blocks[2]["table"]["rows"][0]["cells"][1]["pieces"][0]["text"] == "2");
  CHECK(blocks[3]["code"] == "```\n- y");
  CHECK(blocks[4]["paragraph"]["pieces"][0]["text"] == "``z");
}

TEST_CASE("text stays text on the pages of a waiting run, a running one, a log and a gate") {
  const std::string x = "\"'><x-evil a={{policy}}>\x1B[2J\xFF";
  const std::vector<PageFact> facts{{x, {{x, x}}}};
  const std::array pages{
      run_html(run_under_way(x), {.origin = facts, .log_tail = [&](const auto&) { return "\x1B[31m" + x; }}),
      run_outline_html({.repository = x,
                        .state = x,
                        .facts = facts,
                        .explanation = x,
                        .is_open = true,
                        .plan = x,
                        .similar = SimilarRun{1, x, {{x, 1}}},
                        .ahead = {{1, x, x, {{x, x}}}}}),
      log_html({.name = x, .part = {x}}),
      gate_html({.repository = x,
                 .status = x,
                 .summary = x,
                 .advice = x,
                 .facts = facts,
                 .rows = {{.stage = x, .test = x, .evidence = {{x, x}}, .error = x}},
                 .lacking_stages = {x},
                 .runs = {{1, x, x, x, {x, x}}},
                 .filter = {.text = x}})};
  for (const std::string& page : pages) {
    CHECK(contains(page, "&lt;x-evil a={{policy}}&gt;"));
    CHECK_FALSE(contains(page, "<x-evil"));
    CHECK(page.find_first_of("\x1B\xFF") == std::string::npos);
  }
}

TEST_CASE("a gate's page lists what is missing before what is proven, a page at a time") {
  GatePage gate{.rows = std::vector<GateRow>(150, {GateRowState::proven, "S", "fine", "", true, 7})};
  gate.rows.push_back({.stage = "T", .test = "absent"});
  const std::string first = gate_html(gate);
  CHECK(first.find(">absent<") < first.find(">fine<"));
  CHECK(contains(first, "href=\"?page=2#tests\""));
  gate.filter = {.state = "proven", .page = "9"};
  CHECK(contains(gate_html(gate), "Page 2 of 2"));
  CHECK_FALSE(contains(gate_html(gate), ">absent<"));
}

}  // namespace
}  // namespace proctor::testing
