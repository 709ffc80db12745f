#include "base/text.hpp"
#include "report/html/notice_html.hpp"
#include "report/html/run_report.hpp"
#include "report/timeline.hpp"
#include "support/catch.hpp"
#include "support/records.hpp"

namespace proctor::testing {
namespace {

const std::string k_markup = "\"'></script><x-evil a={{policy}}>&amp;\x1B[2J\xFF";

void check_only_text(const std::string& page) {
  CHECK(contains(page, "&lt;x-evil a={{policy}}&gt;&amp;amp;"));
  CHECK_FALSE(contains(page, "<x-evil"));
  CHECK_FALSE(contains(page, "\"'>"));
  CHECK(page.find_first_of("\x1B\xFF") == std::string::npos);
}

}  // namespace

TEST_CASE("every text on every page stays text") {
  const std::string& x = k_markup;
  const Navigation navigation{{x, x}};
  Attempt attempt = fail_attempt(x);
  attempt.tail = attempt.log = attempt.place = x;
  attempt.key_lines = attempt.leaks = {x, x};
  attempt.cases = {{x + "1", Outcome::failed, {}, x},
                   {x + "2", Outcome::waived, {}, x, {{Marker::skip, x, {x}}}}};
  attempt.metrics = {{x, 1, x}};
  RunRecord run = played_run({.project = x, .series = x, .gpus = {x}, .gpu_indices = {0}}, {{x, {attempt}}},
                             {.name = x, .gpu = x, .gpus = 1});
  run.apply(Notice{x});
  run.apply(FailuresAnalysed{x, {{.error = x, .group = 0}}, {{x, {{0, 0}}}}});
  check_only_text(run_html(run, {navigation, {x, x, x}}));

  check_only_text(notice_html(x, x, navigation));
}

TEST_CASE("a served report links to more, and shows none of the server's folders") {
  Attempt attempt = fail_attempt("cannot open /srv/ci/work/7/data/a.bin");
  attempt.tail = "File \"/srv/ci/work/7/t.py\", line 3\nin /srv/ci/work/7\n/usr/lib/libcuda.so\n";
  attempt.log = "/srv/ci/store/runs/7/t 1.log";
  RunRecord run = played_run({.id = 7,
                              .root = "/srv/ci/work/7",
                              .store = "/srv/ci/store",
                              .repeat_flags = {"--inventory", "/srv/etc/gpus.yml"},
                              .executor = {"slurm", "Slurm", true},
                              .resume_folder = "/srv/shared/j"},
                             {{"t.py::a[x/y]", {attempt}}});
  run.apply(Notice{"see /srv/shared/j/1/out and /srv/ci/store/store.db"});
  run.apply(FailuresAnalysed{.failures = {{.error = attempt.error, .previous = Comparison{.run = 5}}}});
  const std::string page = run_html(run, {.links = {"/history?test=", "/runs/", "/runs/7/logs/"}});
  CHECK_FALSE(contains(page, "/srv"));
  CHECK(contains(page, "cannot open ./data/a.bin"));
  CHECK(contains(page, "/usr/lib/libcuda.so"));
  CHECK(contains(page, "href=\"/history?test=t.py%3A%3Aa%5Bx%2Fy%5D\""));
  CHECK(contains(page, "href=\"/runs/7/logs/t%201.log\""));
  CHECK(contains(page, "href=\"/runs/5\""));
  CHECK(contains(run_html(run), attempt.log));
}

TEST_CASE("a test that is still running reaches to the present") {
  RunRecord run;
  run.apply(RunStarted{{}, {{.name = "CPU-X", .tests = {"a"}}}});
  run.apply(AttemptStarted{.number = 1, .started = Seconds(2)});
  CHECK(timeline_of(run, Seconds(9)).tracks.at(0).busy() == Seconds(7));
  CHECK(contains(run_html(run), "<b>1</b> running"));
}

}  // namespace proctor::testing
