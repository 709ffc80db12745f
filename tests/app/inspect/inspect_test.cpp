#include "app/inspect/check.hpp"
#include "app/inspect/list_entries.hpp"
#include "app/inspect/list_stages.hpp"
#include "app/inspect/why.hpp"
#include "app/project_folder.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("listing entries reports an unknown list and bad facts together") {
  const ProjectFolder folder;
  Diagnostics diagnostics;
  const auto listing = list_entries(folder.project, {.context = "unti", .match = "[]"}, diagnostics);
  REQUIRE_FALSE(listing);
  CHECK(listing.error().kind == UseCaseError::Kind::rejected);
  CHECK(diagnostics.error_count() == 2);
}

TEST_CASE("a listing without entries is a result that says why it is empty") {
  const ProjectFolder folder;
  folder.write("test_lists/unit.txt", "");
  Diagnostics diagnostics;
  const EntryListing listing = list_entries(folder.project, {}, diagnostics).value();
  REQUIRE(listing.why_empty);
  CHECK(listing.why_empty->kind == UseCaseError::Kind::nothing_selected);
  CHECK(listing.why_empty->message == "no entry is selected");
}

TEST_CASE("listing stages counts the tests of each shard") {
  const ProjectFolder folder;
  folder.write("stages/stages.yml", "stages:\n  - {name: CPU-Unit, list: unit, shards: 2}\n");
  Diagnostics diagnostics;
  CHECK(list_stages(folder.project, {}, diagnostics).value().test_counts ==
        std::map<size_t, size_t>{{0, 1}, {1, 1}});
}

TEST_CASE("explaining tests counts the matches beyond the limit") {
  const ProjectFolder folder;
  Diagnostics diagnostics;
  const Catalog catalog = load_catalog(folder.project, diagnostics);
  const ExplainedTests tests = explain_matching_tests(catalog, "*.py", 1).value();
  CHECK(tests.matches == 2);
  REQUIRE(tests.explanations.size() == 1);
  CHECK(tests.explanations.front().test == "a.py");
  CHECK(explain_matching_tests(catalog, "nothing", 1).error().kind == ErrorKind::not_found);
}

TEST_CASE("a warning fails a report of findings only with --strict") {
  const Findings warning{{Rule::old, Severity::warning}};
  CHECK(make_finding_report({}, warning, false, FindingFormat::text).passed);
  CHECK_FALSE(make_finding_report({}, warning, true, FindingFormat::text).passed);
  CHECK_FALSE(make_finding_report({}, {{Rule::expired, Severity::error}}, false, FindingFormat::text).passed);
}

TEST_CASE("checking with --fix corrects a spelling, and then deletes the repeat that results") {
  const ProjectFolder folder;
  folder.write("waives.txt", "a.py SKIP (bug 1)\na.py skip (bug 1)\n");
  const CheckResult result = check_project(folder.project, {.fix = true});
  CHECK(folder.read("waives.txt") == "a.py SKIP (bug 1)\n");
  CHECK(result.fixed.size() == 2);
  CHECK(result.report.passed);
}

}  // namespace
}  // namespace proctor::testing
