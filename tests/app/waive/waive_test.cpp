#include "app/project_folder.hpp"
#include "app/waive/add.hpp"
#include "app/waive/audit.hpp"
#include "app/waive/diff.hpp"
#include "app/waive/list.hpp"
#include "app/waive/merge.hpp"
#include "app/waive/remove.hpp"
#include "app/waive/verify.hpp"
#include "base/date.hpp"
#include "support/catch.hpp"
#include "support/fake_clock.hpp"
#include "support/fake_run_observer.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

// A FakeClock starts on 2026-03-01.

TEST_CASE("a new waiver's expiry in days counts from the clock's date") {
  const ProjectFolder folder;
  Diagnostics diagnostics;
  const WaiveAddResult result =
      waive_add(folder.project, {.tests = {"a.py"}, .fields = {.reason = "bug 1", .expires = "30d"}},
                FakeClock(), diagnostics)
          .value();
  REQUIRE(result.added.size() == 1);
  CHECK(result.added.front().expires == "2026-03-31");
  CHECK(folder.read("waives.txt") == result.added.front().line + "\n");
  REQUIRE(result.changes.size() == 1);
  CHECK(result.changes.front().stages == Names{"CPU-Unit"});
}

TEST_CASE("adding a waiver reports every wrong flag at once, and writes nothing") {
  const ProjectFolder folder;
  Diagnostics diagnostics;
  CHECK_FALSE(waive_add(folder.project, {.fields = {.expires = "soon", .xfail = true, .unstable = true}},
                        FakeClock(), diagnostics));
  CHECK(diagnostics.error_count() == 4);
  CHECK(folder.read("waives.txt").empty());
}

TEST_CASE("a dry run of a removal keeps the file, and names the run that would prove it") {
  const ProjectFolder folder;
  folder.write("waives.txt", "a.py SKIP (bug 1)\n");
  Diagnostics diagnostics;
  const WaiveRemoveResult result =
      waive_remove(folder.project, {.filter = {.tests = {"a.py"}}, .dry_run = true}, FakeClock(), diagnostics)
          .value();
  CHECK(folder.read("waives.txt") == "a.py SKIP (bug 1)\n");
  CHECK(result.removed.size() == 1);
  CHECK(result.proof.arguments() == Names{"run", "--stage-list", "CPU-Unit", "--test", "a.py"});
  CHECK(result.proof.bot_command() == "/bot run --stage-list \"CPU-Unit\" --test a.py");
}

TEST_CASE("a waiver's age counts from its commit, and an uncommitted waiver has none") {
  const ProjectFolder folder;
  folder.write("waives.txt", "a.py SKIP (bug 1)\n");
  folder.commit("2026-02-01");
  folder.write("waives.txt", "a.py SKIP (bug 1)\nb.py SKIP (bug 2)\n");
  const auto listed = [&](const WaiveListRequest& request) {
    Diagnostics diagnostics;
    return waive_list(folder.project, request, FakeClock(), diagnostics).value().waivers;
  };
  const auto all = listed({});
  REQUIRE(all.size() == 2);
  CHECK(all[0].age.value().count() == 28);
  CHECK_FALSE(all[1].age);
  CHECK(listed({.older_than_days = 27}).size() == 1);
  CHECK(listed({.older_than_days = 28}).empty());

  const auto committed = waivers_of_commit(folder.project.root, "HEAD", FakeClock()).value();
  REQUIRE(committed.size() == 1);
  CHECK(committed.front().age.value().count() == 28);
}

TEST_CASE("an audit fails from the day after a waiver's expiry") {
  const ProjectFolder folder;
  FakeClock clock;
  Diagnostics diagnostics;
  REQUIRE(waive_add(folder.project, {.tests = {"a.py"}, .fields = {.reason = "bug 1", .expires = "0d"}},
                    clock, diagnostics));
  CHECK(waive_audit(folder.project, {}, clock, diagnostics).value().report.passed);
  clock.advance(std::chrono::days(1));
  CHECK_FALSE(waive_audit(folder.project, {}, clock, diagnostics).value().report.passed);
}

TEST_CASE("a diff of waivers names the commit that had removed a revived line") {
  const ProjectFolder folder;
  folder.write("waives.txt", "a.py SKIP (bug 1)\n");
  folder.commit("2026-02-01");
  folder.write("waives.txt", "");
  folder.commit("2026-02-02");
  folder.write("waives.txt", "a.py SKIP (bug 1)\nb.py SKIP (bug 2)\n");
  Diagnostics diagnostics;
  const WaiveDiffResult result = waive_diff(folder.project, {}, diagnostics).value();
  REQUIRE(result.lines.size() == 2);
  CHECK(format_date(date_of(result.lines[0].removed_by.value().written)) == "2026-02-02");
  CHECK_FALSE(result.lines[1].removed_by);
}

TEST_CASE("a conflict in merged waive files is located under the name that the request gives") {
  const ProjectFolder folder;
  folder.write("base", "a.py SKIP (bug 1)\n");
  folder.write("ours", "a.py SKIP (bug 2)\n");
  folder.write("theirs", "a.py SKIP (bug 3)\n");
  const Project& project = folder.project;
  Diagnostics diagnostics;
  const WaiveMergeResult result =
      waive_merge({project.path("base"), project.path("ours"), project.path("theirs"), "waives.txt"},
                  diagnostics)
          .value();
  REQUIRE(result.conflicts.size() == 1);
  CHECK(to_string(result.conflicts.front().where) == "waives.txt:1");
  CHECK(folder.read("ours").starts_with("<<<<<<<"));
}

TEST_CASE("in a verification, a failure outweighs an unproven waiver, which outweighs a pass") {
  const auto overall = [](const std::vector<TrialVerdict>& verdicts, bool removal_failed) {
    WaiveVerifyResult result{.removal_failed = removal_failed};
    for (const TrialVerdict verdict : verdicts) {
      result.waivers.push_back({{}, {verdict}});
    }
    return result.overall();
  };
  CHECK(overall({TrialVerdict::passed}, false) == Verdict::passed);
  CHECK(overall({TrialVerdict::passed}, true) == Verdict::incomplete);
  CHECK(overall({TrialVerdict::unproven, TrialVerdict::passed}, false) == Verdict::incomplete);
  CHECK(overall({TrialVerdict::unproven, TrialVerdict::failed, TrialVerdict::passed}, true) ==
        Verdict::failed);
}

TEST_CASE("verifying no waiver is an empty selection, unless a filter was wrong") {
  const ProjectFolder folder;
  FakeRunObserver observer;
  CHECK(waive_verify(folder.project, {}, FakeClock(), observer).error().kind ==
        UseCaseError::Kind::nothing_selected);
  CHECK(waive_verify(folder.project, {.filter = {.tests = {"a.py"}}}, FakeClock(), observer).error().kind ==
        UseCaseError::Kind::rejected);
  CHECK(observer.log == Names{"diagnostics", "diagnostics"});
}

}  // namespace
}  // namespace proctor::testing
