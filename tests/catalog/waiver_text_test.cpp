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

TEST_CASE("a name that the grammar cannot carry is written in quotes") {
  CHECK(format_waiver({"H100", "t.py::a[x SKIP y]", Marker::skip, "r"}).value() ==
        R"(full:H100/$'t.py::a[x\x20SKIP y]' SKIP (r))");
  CHECK(parse_waiver(R"($'a\\b\x27\xZZ' SKIP)").value()->test == R"(a\b'\xZZ)");
}

TEST_CASE("any name is read back, and never makes upstream reject the file") {
  check_property(5000, [] {
    const std::vector<std::string> pieces{"a",
                                          " ",
                                          "#",
                                          "[",
                                          "]",
                                          "(",
                                          ")",
                                          "\"",
                                          "'",
                                          "\\",
                                          "${",
                                          "$'",
                                          "<%",
                                          "%",
                                          " SKIP",
                                          " XFAIL",
                                          " TIMEOUT (5)",
                                          "full:",
                                          "/",
                                          "\n",
                                          "\t",
                                          "\xC3\xA9",
                                          "\xE2\x80\xA8",
                                          "\xFF",
                                          "*",
                                          "::"};
    std::string name;
    for (int count = any_int(1, 8); count > 0; --count) {
      name += pieces[static_cast<size_t>(any_int(0, static_cast<int>(pieces.size()) - 1))];
    }
    const Waiver wanted{any_int(0, 1) == 0 ? "" : "H100", name, Marker::skip, "it's \"bug\" #1 ]"};
    const Waivers read = waivers_in(
        TextFile::parse(format_waiver(wanted).value() + "\n" + format_cancellation("A10", name)).value(), "");
    RC_ASSERT(read.all().size() == 2U);
    RC_ASSERT(read.all()[0].name() == wanted.name() && read.all()[0].reason == wanted.reason);
    RC_ASSERT(read.all()[1].test == name && !read.all()[1].marker);
    RC_ASSERT(!upstream_problem(read.all()[0]).value_or(UpstreamProblem{}).rejects_file);
    Waiver edited = read.all()[0];
    edited.reason = "bug 2";
    edited.marker = Marker::xfail;
    const Waiver reread = parse_waiver(rewrite_waiver(read.all()[0], edited).value()).value().value();
    RC_ASSERT(reread.name() == wanted.name() && reread.reason == "bug 2" && reread.marker == Marker::xfail);
  });
}

TEST_CASE("a rewritten line keeps what was not changed") {
  const Waiver old = parse_waiver("t[SKIP]\tSKIP  (a (b)) see wiki  # ask Bo owner=@ana").value().value();
  const auto rewritten = [&](const auto& change) {
    Waiver wanted = old;
    change(wanted);
    return rewrite_waiver(old, wanted).value();
  };
  CHECK(rewritten([](Waiver& w) { w.marker = Marker::xfail; }) ==
        "t[SKIP]\tXFAIL  (a (b)) see wiki  # ask Bo owner=@ana");
  CHECK(rewritten([](Waiver& w) { w.scope = "A10"; }) == "full:A10/" + old.line);
  CHECK(rewritten([](Waiver& w) { w.reason = "c"; }) == "t[SKIP]\tSKIP (c) see wiki # ask Bo owner=@ana");
  CHECK(rewritten([](Waiver& w) { w.owner.clear(); }) == "t[SKIP]\tSKIP  (a (b)) see wiki # ask Bo");
}

TEST_CASE("an owner or a reason that the waive file cannot carry is refused") {
  CHECK(!format_waiver({"", "t", Marker::skip, "r", "two words"}));
  CHECK(!format_waiver({"", "t", Marker::skip, " \n "}));
}

TEST_CASE("a waiver whose expiry would be read back otherwise is refused") {
  CHECK(!format_waiver({"", "t", Marker::skip, "r", "", "next week"}));
}

}  // namespace
}  // namespace proctor::testing
