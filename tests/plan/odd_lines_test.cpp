#include "plan/pytest_entry.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"
#include "support/repeated.hpp"
#include "waivers/merge.hpp"

namespace proctor::testing {
namespace {

std::string merged_bytes(const std::string& base, const std::string& ours, const std::string& theirs) {
  return merge_waivers(TextFile::parse(base).value(), TextFile::parse(ours).value(),
                       TextFile::parse(theirs).value())
      .file.bytes();
}

TEST_CASE("an escaped quote or bracket in a pytest entry opens nothing") {
  CHECK(parse_pytest_entry(R"(a.py -k it\'s b.py::t[1 2])").value().targets == Names{"a.py", "b.py::t[1 2]"});
  CHECK(parse_pytest_entry(R"(a.py -k "\"[x]")").value().keywords == "\"[x]");
  CHECK(parse_pytest_entry(R"(a.py::t\[1\])").value().targets == Names{"a.py::t[1]"});
}

TEST_CASE("a pytest target does not turn into an option, or into another test") {
  CHECK(parse_pytest_entry("./-x").error().message ==
        "pytest would misread the path '-x' for its leading '-' or final ':'; rename it");
  CHECK(!parse_pytest_entry("a:/::t"));
}

TEST_CASE("a flood of brackets in a pytest entry is read once") {
  const std::string id = "a.py::t[" + std::string(1'000'000, ']');
  CHECK(parse_pytest_entry(id).value().targets.front().size() == id.size());
}

TEST_CASE("what both sides added below a repeated waiver comes once") {
  const std::string both = "a SKIP\nb SKIP\na XFAIL\n\nc SKIP\n";
  CHECK(merged_bytes("", both, both) == both);
}

TEST_CASE("a merge keeps the last of a scope's lines last") {
  const std::string ours = "full:H/t SKIP\nfull:H/t XFAIL\nz SKIP\na SKIP\n";
  CHECK(merged_bytes("z SKIP\na SKIP\n", ours, "z SKIP\na SKIP\nt SKIP\n") ==
        "full:H/t SKIP\nz SKIP\na SKIP\nt SKIP\nfull:H/t XFAIL\n");
}

TEST_CASE("many scopes of one test merge quickly, and in their order") {
  const std::string base = "z SKIP\na SKIP\n";
  const std::string ours = repeated("full:S@/t SKIP\n", 300);
  const std::string theirs = repeated("full:B@/t XFAIL\n", 300);
  CHECK(merged_bytes(base, base + ours, base + theirs) == base + theirs + ours);
}

}  // namespace
}  // namespace proctor::testing
