#include "waivers/merge.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "support/project.hpp"
#include "support/property.hpp"
#include "support/repeated.hpp"
#include "waivers/edit.hpp"

namespace proctor::testing {
namespace {

MergedWaivers merge_texts(const std::string& base, const std::string& ours, const std::string& theirs) {
  return merge_waivers(TextFile::parse(base).value(), TextFile::parse(ours).value(),
                       TextFile::parse(theirs).value());
}

std::string merged_text(const std::string& base, const std::string& ours, const std::string& theirs) {
  return merge_texts(base, ours, theirs).file.bytes();
}

TEST_CASE("a deletion against a rewording is a conflict") {
  const MergedWaivers merged = merge_texts("a SKIP (1)\nb SKIP\n", "b SKIP\n", "a SKIP (2)\nb SKIP\n");
  CHECK(merged.file.bytes() == "<<<<<<< ours\n=======\na SKIP (2)\n>>>>>>> theirs\nb SKIP\n");
  REQUIRE(merged.conflicts.size() == 1);
  CHECK(merged.conflicts[0].describe("the branch", "main") ==
        "the branch deletes the waiver of 'a', while main changes it");
}

TEST_CASE("a waiver that one side deleted and the other kept is deleted") {
  CHECK(merged_text("a SKIP\nb SKIP\n", "a SKIP\nb SKIP\nc SKIP\n", "a SKIP\n") == "a SKIP\nc SKIP\n");
}

TEST_CASE("a moved line and both sides' new lines all stay") {
  CHECK(merged_text("a SKIP\nb SKIP\n", "b SKIP\na SKIP\ny SKIP", "a SKIP\nb SKIP\nx SKIP\n") ==
        "b SKIP\nx SKIP\na SKIP\ny SKIP");
  CHECK(merged_text("z SKIP\na SKIP", "z SKIP\na SKIP\ny SKIP", "z SKIP\na SKIP\nx SKIP\n") ==
        "z SKIP\na SKIP\ny SKIP\nx SKIP");
}

TEST_CASE("which of a test's lines wins does not depend on the direction of the merge") {
  const std::string base = "z SKIP\na SKIP\n";
  const std::string scoped = base + "full:H/t SKIP\n";
  const std::string broad = base + "t UNSTABLE\n";
  CHECK(merged_text(base, scoped, broad) == base + "t UNSTABLE\nfull:H/t SKIP\n");
  CHECK(merged_text(base, broad, scoped) == merged_text(base, scoped, broad));
  CHECK(merged_text("a SKIP\nfull:H/a XFAIL\nb SKIP\nc SKIP\n", "a SKIP\nfull:H/a XFAIL\nc SKIP\nb SKIP\n",
                    "full:H/a XFAIL\na SKIP\nb SKIP\nc SKIP\n") ==
        "full:H/a XFAIL\na SKIP\nc SKIP\nb SKIP\n");
}

TEST_CASE("scopes merge apart, and equal changes merge into one") {
  CHECK(merged_text("", "full:A/t SKIP\nu SKIP (1)\n", "full:B/t SKIP\nu  SKIP  (1)\n") ==
        "full:A/t SKIP\nfull:B/t SKIP\nu SKIP (1)\n");
  CHECK(merge_texts("", "t SKIP (1)\n", "t XFAIL (1)\n").conflicts.size() == 1);
}

TEST_CASE("their reordering and their line ends are changes too") {
  CHECK(merged_text("a SKIP\nb SKIP\n", "a SKIP (x)\nb SKIP\n", "b SKIP\na SKIP\n") ==
        "b SKIP\na SKIP (x)\n");
  CHECK(merged_text("a SKIP\r\n", "a SKIP\r\nb SKIP\r\n", "a SKIP\n") == "a SKIP\nb SKIP\n");
  CHECK(merged_text("a SKIP\r\n", "a SKIP\r\nb SKIP\r\n", "a SKIP\r\nc SKIP\n") ==
        "a SKIP\r\nb SKIP\r\nc SKIP\r\n");
}

TEST_CASE("comments and blank lines stay with their waivers") {
  CHECK(merged_text("# head\n\nz SKIP\n\n# old\na SKIP\n",
                    "# head\n\nz SKIP\n\n# old\na SKIP\n\n# ours\no SKIP\n",
                    "# head\n\nz SKIP\n\n# new\na SKIP\n\n# theirs\nt SKIP\n") ==
        "# head\n\nz SKIP\n\n# new\na SKIP\n\n# ours\no SKIP\n\n# theirs\nt SKIP\n");
}

// The lines of one side, keyed by the waiver's name or the comment's text.
using LinesByName = std::map<std::string, Names>;

LinesByName changed_at_random(LinesByName lines, int edits) {
  for (; edits > 0; --edits) {
    const std::string name = Names{"", "full:H100/", "# "}[static_cast<size_t>(any_int(0, 2))] +
                             static_cast<char>('a' + any_int(0, 6));
    const int count = any_int(0, 5);
    lines.erase(name);
    for (int i = 0; i < (count == 5 && name[0] != '#' ? 2 : count > 1 ? 1 : 0); ++i) {
      lines[name].push_back(name[0] == '#' ? name
                                           : name + " SKIP (" + std::to_string(i * 2 + any_int(1, 2)) + ")");
    }
  }
  return lines;
}

std::string laid_out(const LinesByName& lines, bool sorted) {
  Names groups;
  for (const auto& [name, of_name] : lines) {
    const int position =
        sorted ? static_cast<int>(groups.size()) : any_int(0, static_cast<int>(groups.size()));
    groups.insert(groups.begin() + position, join(of_name, "\n") + (any_int(0, 5) == 0 ? "\n\n" : "\n"));
  }
  return join(groups, "");
}

TEST_CASE("a merge loses no one-sided change, and conflicts only where both sides differ") {
  check_property(10000, [] {
    const bool sorted = any_int(0, 1) == 1;
    LinesByName base = changed_at_random({}, 12);
    LinesByName ours = changed_at_random(base, any_int(0, 4));
    LinesByName theirs = changed_at_random(base, any_int(0, 4));
    const std::string base_text = laid_out(base, sorted);
    const std::string our_text = laid_out(ours, sorted);
    const std::string their_text = laid_out(theirs, sorted);
    const MergedWaivers merged = merge_texts(base_text, our_text, their_text);
    RC_ASSERT(merged_text(base_text, base_text, their_text) == their_text);
    RC_ASSERT(merged_text(base_text, our_text, base_text) == our_text);

    LinesByName result;
    for (const TextLine& line : merged.file.lines()) {
      if (!line.text.empty() && !contains("<=>", line.text.substr(0, 1))) {
        result[line.text.substr(0, line.text.find(" SKIP"))].push_back(line.text);
      }
    }
    std::set<std::string> names;
    for (const LinesByName* side : {&base, &ours, &theirs, &result}) {
      std::ranges::for_each(*side, [&](const auto& pair) { names.insert(pair.first); });
    }
    for (const std::string& name : names) {
      const bool clash = ours[name] != base[name] && theirs[name] != base[name] && ours[name] != theirs[name];
      RC_ASSERT(std::ranges::count(merged.conflicts, name, &WaiverConflict::name) == (clash ? 1 : 0));
      Names wanted = ours[name] == base[name] ? theirs[name] : ours[name];
      if (clash) {
        wanted.insert(wanted.end(), theirs[name].begin(), theirs[name].end());
      }
      RC_ASSERT(result[name] == wanted);
    }
    if (sorted && merged.conflicts.empty()) {
      RC_ASSERT(std::ranges::is_sorted(waivers_in(merged.file, "").all(), {}, &Waiver::line));
    }
  });
}

std::string merged_bytes(const std::string& base, const std::string& ours, const std::string& theirs) {
  return merge_waivers(TextFile::parse(base).value(), TextFile::parse(ours).value(),
                       TextFile::parse(theirs).value())
      .file.bytes();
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
