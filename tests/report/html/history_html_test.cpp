#include "report/html/history_html.hpp"

#include <limits>

#include "base/text.hpp"
#include "report/html/history_plots.hpp"
#include "report/html/path_mask.hpp"
#include "report/html/waivers_html.hpp"
#include "support/catch.hpp"
#include "support/historic_results.hpp"

namespace proctor::testing {
namespace {

std::string section_of(const std::string& page, const std::string& id) {
  const size_t start = page.find("<section id=\"" + id + "\"");
  REQUIRE(start != std::string::npos);
  return page.substr(start, page.find("</section>", start) - start);
}

std::vector<WaiverRow> waiver_rows(const std::vector<std::string>& texts) {
  std::vector<WaiverRow> rows;
  rows.reserve(texts.size());
  for (const std::string& line : texts) {
    rows.push_back({parse_waiver(line, {"w", static_cast<int>(rows.size()) + 1}).value().value()});
  }
  return rows;
}

std::string waivers_on_march_10(const std::vector<WaiverRow>& rows, const WaiverPageFilter& filter = {}) {
  return waivers_html(
      {.commit = "c", .today = parse_date("2026-03-10").value(), .rows = rows, .filter = filter});
}

// Returns the tests that the page lists, each of which must have one letter.
std::string listed_tests(const std::string& page) {
  const std::string list = section_of(page, "waivers");
  std::string tests;
  for (size_t at = list.find("<code>"); at != std::string::npos; at = list.find("<code>", at + 1)) {
    tests += list[at + 6];
  }
  return tests;
}

std::string bug_links_in(const std::string& text, const std::string& tracker = "") {
  std::string marked;
  for (const PageLink& piece : ForgeLinks{"", "", "i/", tracker}.with_bug_links(text)) {
    marked += piece.href.empty() ? piece.label : "<" + piece.href + ">";
  }
  return marked;
}

}  // namespace

TEST_CASE("every text on the pages of tests and waivers stays text") {
  const std::string x = "\"'></script><x-evil a={{policy}}>&amp;\x1B[2J\xFF";
  HistoricResult result = result_on('b', 1, Outcome::failed);
  result.seen.series = result.seen.branch = result.stage = result.device = result.entry = result.reason = x;
  result.key = {x, x, x};
  result.metrics = {{x, 1, x}};
  result.age = 0;
  const Waiver waiver{x, x, Marker::skip, x, x, x, {}, x, x};
  const std::vector<WaiverRow> rows{{waiver, Date{}, x}};
  const ForgeLinks forge{x, x, x, x};
  for (const std::string& page : {history_html({x,
                                                x,
                                                x,
                                                x,
                                                {result},
                                                {result},
                                                true,
                                                {{x, x, 0, x, 1}},
                                                {waiver},
                                                {x, x, x, x, x},
                                                {},
                                                false,
                                                {x, x, x, x, forge}}),
                                  history_html({.repository = x, .test = x, .candidates = {x}}),
                                  waivers_html({x, x, x, {}, rows, {}, x, true, x, forge}),
                                  waivers_html({x, x, x, {}, rows, {x, x, x, x}, x, true, x, forge})}) {
    CHECK(contains(page, "&lt;x-evil a={{policy}}&gt;&amp;amp;"));
    CHECK_FALSE(contains(page, "<x-evil"));
    CHECK_FALSE(contains(page, "\"'>"));
    CHECK(page.find_first_of("\x1B\xFF") == std::string::npos);
  }
}

TEST_CASE("a history keeps the branch apart from pull requests and from other branches") {
  const auto in = [](RunId run, const char* series, const char* branch) {
    HistoricResult result = result_on('z', run, Outcome::passed);
    result.seen.series = series;
    result.seen.branch = branch;
    return result;
  };
  const auto own = by_commit({result_on('a', 1, Outcome::passed), result_on('d', 2, Outcome::failed)});
  const std::string page = history_html(
      {.test = "t",
       .branch = "main",
       .of_branch = own,
       .recent = {in(6, "pull/8", "old"), in(5, "old", "old"), in(4, "bisect/main", "main"),
                  in(3, "pull/7", "main"), own[0], own[1]},
       .culprits = {{"H100-X", "an earlier one", 7}, {"H100-X", std::string(40, 'c'), 5, "Break it", 12}}});
  const auto runs_in = [&](const std::string& id) {
    std::string runs;
    for (const char run : std::string("123456")) {
      runs += contains(section_of(page, id), std::string("Run ") + run) ? std::string(1, run) : "";
    }
    return runs;
  };
  CHECK(runs_in("branch-results") == "12");
  CHECK(runs_in("pull-results") == "3");
  CHECK(runs_in("other-results") == "4");
  CHECK(contains(history_html({.test = "t", .branch = "main", .of_branch = own}),
                 "did not run on 2 commits in between"));
  CHECK(contains(section_of(page, "standings"), "Break it"));
}

TEST_CASE("a long history has pages") {
  std::vector<HistoricResult> results;
  for (RunId run = 1; run <= 120; ++run) {
    results.push_back(result_on('a', run, run == 7 ? Outcome::flaky : Outcome::passed));
  }
  HistoryView view{
      .test = "t", .branch = "main", .of_branch = by_commit(results), .filter = {.branch_page = "99"}};
  const std::string last = section_of(history_html(view), "branch-results");
  CHECK(contains(last, "Page 3 of 3"));
  CHECK(contains(last, "?branch=main&amp;branch_page=2&amp;test=t#branch-results"));
  CHECK((contains(last, "Run 20<") && !contains(last, "Run 21<")));
  view.filter.outcome = "failed";
  const std::string failures = section_of(history_html(view), "branch-results");
  CHECK((contains(failures, "Run 7<") && !contains(failures, "Run 8<")));
}

TEST_CASE("a plot has a point for each commit, and leaves out what was not measured") {
  auto results = by_commit({result_on('a', 1, Outcome::passed), result_on('b', 2, Outcome::reused),
                            result_on('c', 3, Outcome::passed), result_on('c', 4, Outcome::failed)});
  results[0].metrics = {{"speed", 5, "x"}, {"loss", std::numeric_limits<double>::infinity(), ""}};
  results[3].metrics = {{"speed", 9, "x"}};
  const auto plots =
      history_plots({results.data(), &results[1], &results[2], &results[3]}, PlotAxis::commits, "").plots;
  REQUIRE(plots.size() == 2);
  const Json line = plot_view(plots[1])["lines"][0];
  CHECK(line["path"] == "0.0,0.0 100.0,100.0 ");
  CHECK(line["newest"] == "5");
  CHECK(line["points"][1]["failed"] == true);
}

TEST_CASE("the history page offers its candidates, or says that there is none") {
  CHECK(contains(history_html({.test = "a", .candidates = {"a&b"}}), "test=a%26b\""));
  CHECK_FALSE(contains(history_html({.test = "a", .candidates = {"a&b"}}), "No stored run"));
  CHECK(contains(history_html({.test = "a"}), "No stored run"));
}

TEST_CASE("waivers come oldest first, and expire after their last day") {
  auto rows =
      waiver_rows({"u SKIP (x)", "y SKIP (x) # expires=2026-03-10", "a SKIP (x) # expires=2026-03-09"});
  rows[1].added = parse_date("2026-03-09");
  rows[2].added = parse_date("2026-01-01");
  const std::string page = waivers_on_march_10(rows);
  CHECK(listed_tests(page) == "ayu");
  CHECK(contains(page, "68 days"));
  CHECK(contains(page, "2026-03-09</span> <span class=\"badge bad\">expired"));
  CHECK_FALSE(contains(page, "2026-03-10</span> <span"));
}

TEST_CASE("the filter for expired waivers goes by their dates, and not by their words") {
  const auto rows =
      waiver_rows({"a SKIP (the licence expired) # owner=expired", "b SKIP (x) # expires=2026-03-09",
                   "c SKIP (x) # expires=2026-03-24", "d SKIP (x) # expires=2026-03-25",
                   "e SKIP (x) # expires=soon", "f # expires=2020-01-01"});
  CHECK(listed_tests(waivers_on_march_10(rows, {.expiry = "expired"})) == "b");
  CHECK(listed_tests(waivers_on_march_10(rows, {.text = "Expired"})) == "b");
  CHECK(listed_tests(waivers_on_march_10(rows, {.expiry = "soon"})) == "c");
  CHECK(listed_tests(waivers_on_march_10(rows, {.expiry = "never"})) == "ae");
}

TEST_CASE("an owner is the same with or without an at sign, in any letter case") {
  const auto rows = waiver_rows({"a SKIP (x) # owner=@Émile", "b SKIP (x) # owner=éMILE",
                                 "c SKIP (x) # owner=@Émile", "d SKIP (x) # owner=@emil", "e SKIP (x)"});
  for (const char* spelling : {"émile", "@ÉMILE"}) {
    CHECK(listed_tests(waivers_on_march_10(rows, {.owner = spelling})) == "abc");
    CHECK(listed_tests(waivers_on_march_10(rows, {.text = spelling})) == "abc");
  }
  CHECK(listed_tests(waivers_on_march_10(rows, {.owner = "no owner"})) == "e");
  const std::string owners = section_of(waivers_on_march_10(rows), "owners");
  CHECK(contains(owners, ">@Émile</a> <span class=\"count\">3<"));
  CHECK_FALSE(contains(owners, "éMILE"));
}

TEST_CASE("a line without a marker is no waiver, and shows at the waiver that it cancels") {
  const std::string page = waivers_on_march_10(waiver_rows({"a SKIP (x)", "full:H100/a", "b SKIP (x)", "b"}));
  CHECK(listed_tests(page) == "ab");
  CHECK(contains(page, "everywhere, except on H100"));
  CHECK(contains(page, "no effect: line 4 cancels it"));
}

TEST_CASE("a bug's number leads to the tracker, and any other number stays text") {
  CHECK(bug_links_in("bug 812, see #7 and PR 9; CUDA 12.8 on 8 GPUs") ==
        "bug <i/812>, see <i/7> and PR <i/9>; CUDA 12.8 on 8 GPUs");
  CHECK(bug_links_in("Bug #812, nvbugs/5512345, issue 3, 8 GPUs", "b/") ==
        "Bug <b/812>, nvbugs/<b/5512345>, issue <i/3>, 8 GPUs");
  CHECK(bug_links_in("nvbugs/5512345 javascript:alert(1)") == "nvbugs/5512345 javascript:alert(1)");
}

TEST_CASE("the server's paths are hidden wherever they stand, and no other path is") {
  set_server_paths({{"/data", "/srv/ci/"}, {"/etc/ci/gpus.yml"}});
  const PathMask mask({"/srv/ci/work/7"});
  const std::string page = history_html({.test = "/srv/ci/t"});
  set_server_paths({});
  std::string text =
      R"(/srv/ci/work/7/a -I/srv/ci/b /srv/cicd /data/c tests/data/d \n/data '/etc/ci/gpus.yml')";
  mask.hide_in(text);
  CHECK(text == R"(./a -I./b /srv/cicd ./c tests/data/d \n. 'gpus.yml')");
  CHECK_FALSE(contains(page, "/srv/ci"));
}

TEST_CASE("what a shortened text keeps of a private folder's path is hidden too") {
  std::string text = "in /srv/ci/wo... or ...ci/work/a.py, but not /srv..., ...work or /usr/lib...";
  PathMask({"/srv/ci/work"}).hide_in(text);
  CHECK(text == "in ... or .../a.py, but not /srv..., ...work or /usr/lib...");
}

}  // namespace proctor::testing
