#include "app/project_folder.hpp"
#include "app/runs/list_runs.hpp"
#include "app/runs/prune_runs.hpp"
#include "app/runs/run_tests.hpp"
#include "app/runs/test_history.hpp"
#include "app/runs/update_durations.hpp"
#include "support/catch.hpp"
#include "support/fake_clock.hpp"
#include "support/fake_run_observer.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a run with a bad report target is rejected before it starts") {
  const ProjectFolder folder;
  RunRequest request;
  request.reports.junit = request.reports.html = folder.project.path("report");
  FakeRunObserver observer;
  const auto result = run_tests(folder.project, request, observer);
  REQUIRE_FALSE(result);
  CHECK(result.error().kind == UseCaseError::Kind::rejected);
  CHECK(observer.log == Names{"diagnostics"});
  CHECK(observer.diagnostics == "proctor: error: --junit and --html name the same file\n");
}

TEST_CASE("a run that selects no stage does not start") {
  const ProjectFolder folder;
  folder.write("stages/stages.yml", "stages:\n  - {name: CPU-Unit, list: unit, on_demand: true}\n");
  FakeRunObserver observer;
  const auto result = run_tests(folder.project, {}, observer);
  REQUIRE_FALSE(result);
  CHECK(result.error().kind == UseCaseError::Kind::nothing_selected);
  CHECK(observer.log == Names{"diagnostics"});
}

TEST_CASE("a report file that cannot be written does not stop the others") {
  const ProjectFolder folder;
  const RunReports reports(
      {.junit = folder.project.path("proctor.yml/junit.xml"), .summary = folder.project.path("summary.md")},
      {});
  Names log;
  const DeliveredReports delivered =
      reports.deliver(RunRecord{}, FakeClock(),
                      {.on_failure = [&](const Error&, const std::string& flag) { log.push_back(flag); },
                       .on_files_written = [&] { log.emplace_back("written"); }});
  CHECK_FALSE(delivered.complete);
  CHECK(log == Names{"--junit FILE", "written"});
  CHECK_FALSE(folder.read("summary.md").empty());
}

TEST_CASE("asking about the runs of a project that has never run creates no store") {
  const ProjectFolder folder;
  Diagnostics diagnostics;
  CHECK(list_runs(folder.project, {}).value().empty());
  CHECK(search_history(folder.project, {"a.py", 1}).value().matching_tests.empty());
  CHECK(show_history(folder.project, {"a.py"}).error().message ==
        "no stored run holds a test that matches 'a.py'");
  CHECK(prune_runs(folder.project, {}, diagnostics).value().runs == 0);
  CHECK(update_durations(folder.project, diagnostics).error().kind == UseCaseError::Kind::nothing_selected);
  CHECK_FALSE(std::filesystem::exists(folder.project.state));
}

TEST_CASE("a listed test's measured duration is the mean over its stages, rounded up to a millisecond") {
  const Catalog catalog = load({.plain = "a.py\nb.py\n"});
  StatsByStage stats;
  stats["One"]["a.py"].estimate = Seconds(1);
  stats["Two"]["a.py"].estimate = Seconds(2.0001);
  stats["One"]["b.py"].failed_last = true;
  stats["One"]["unlisted.py"].estimate = Seconds(5);
  const auto durations = measured_durations(catalog, stats);
  REQUIRE(durations.size() == 1);
  CHECK(durations.at("a.py").count() == 1.501);
}

}  // namespace
}  // namespace proctor::testing
