#include "catalog/waiver_text.hpp"

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"
#include "support/property.hpp"
#include "waivers/edit.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("any reason stays on one line that Proctor and upstream both read") {
  check_property(3000, [] {
    std::string reason = "x";
    for (int count = any_int(0, 8); count > 0; --count) {
      reason += *rc::gen::elementOf(Names{"\n",
                                          "\r",
                                          " ",
                                          "\t",
                                          "#",
                                          "(",
                                          ")",
                                          "[",
                                          "]",
                                          "\"",
                                          "'",
                                          "\\",
                                          "$",
                                          "{",
                                          "<",
                                          "%",
                                          "/",
                                          " SKIP",
                                          " XFAIL",
                                          " TIMEOUT",
                                          " owner=@eve",
                                          " expires=2000-01-01",
                                          "reason=\"",
                                          "\xE2\x80\xA8",
                                          "\x1B",
                                          "\xFF",
                                          "y"});
    }
    const Marker marker = k_all_markers.at(static_cast<size_t>(any_int(0, 2)));
    const auto line = format_waiver({"H100", "t.py::a[1]", marker, reason, "@ana"});
    RC_ASSERT(line.has_value());
    const Waivers read = waivers_in(TextFile::parse(*line + "\nnext SKIP\n").value(), "");
    RC_ASSERT(read.all().size() == 2U);
    const Waiver& first = read.all().front();
    RC_ASSERT(first.name() == "full:H100/t.py::a[1]");
    RC_ASSERT(first.marker == marker && first.owner == "@ana" && first.expires.empty());
    RC_ASSERT(!upstream_problem(first).has_value());
  });
}

TEST_CASE("text that upstream cannot read goes into the comment, and is read back") {
  const std::string line =
      format_waiver({"", "t", Marker::skip, "see PR #12 (flaky)", "@ana", "2027-03-01"}).value();
  CHECK(line ==
        R"line(t SKIP (see PR 12 [flaky]) # owner=@ana expires=2027-03-01 reason="see PR #12 (flaky)")line");
  CHECK(parse_waiver(line).value()->reason == "see PR #12 (flaky)");
  CHECK(parse_waiver(replace_all(line, "[flaky]", "fixed")).value()->reason == "see PR 12 fixed");
}

TEST_CASE("a # in a name is written with a backslash") {
  CHECK(format_waiver({"", "bin::sharp # sign", Marker::skip, "r"}).value() ==
        "bin::sharp \\# sign SKIP (r)");
}

TEST_CASE("a name that the waive file cannot carry is refused") {
  CHECK(!format_waiver({"", "t.py::a[x SKIP y]", Marker::skip, "r"}));
  CHECK(!format_waiver({"", "t", Marker::skip, "r", "two words"}));
  CHECK(!format_waiver({"", "t", Marker::skip, " \n "}));
}

TEST_CASE("a waiver whose expiry would be read back otherwise is refused") {
  CHECK(!format_waiver({"", "t", Marker::skip, "r", "", "next week"}));
}

}  // namespace
}  // namespace proctor::testing
