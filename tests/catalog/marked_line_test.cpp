#include "catalog/marked_line.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

MarkedLine entry(std::string_view line) {
  return parse_marked_line(line, LineKind::text_entry).value();
}
MarkedLine waiver(std::string_view line) {
  return parse_marked_line(line, LineKind::waiver).value();
}
std::string line_error(std::string_view line) {
  return parse_marked_line(line, LineKind::text_entry).error().message;
}

}  // namespace

TEST_CASE("TIMEOUT and ISOLATION come in every upstream form") {
  for (const char* line :
       {"t.py::x TIMEOUT (9) ISOLATION", "t.py::x TIMEOUT(9) ISOLATION", "t.py::x ISOLATION,TIMEOUT (9)",
        "t.py::x TIMEOUT (9),ISOLATION", "t.py::x\tISOLATION TIMEOUT ( 9 )  # note"}) {
    CAPTURE(line);
    CHECK(entry(line).name == "t.py::x");
    CHECK(entry(line).timeout == Seconds(540));
    CHECK(entry(line).isolated);
  }
  CHECK(entry("t.py::x TIMEOUT(9)  # note").written == "t.py::x TIMEOUT(9)");
}

TEST_CASE("a marker is a whole word outside brackets and quotes") {
  for (const char* line : {"t.py::x[a SKIP b]", R"(dir -k "a SKIP b")", "dir -k 'a TIMEOUT (1)'",
                           "t.py::x SKIPPED", "t.py::x_SKIP", "t.py::x skip", "t.py::x[a#b]"}) {
    CHECK(entry(line).name == line);
  }
  CHECK(waiver(R"(t.py::x[5"] SKIP (a "b"))").name == R"(t.py::x[5"])");
  CHECK(waiver(R"(t.py::x"y SKIP (why))").marker == Marker::skip);
  CHECK(waiver("bin::it's odd SKIP (doesn't work)").name == "bin::it's odd");
  CHECK(waiver(R"x(t.py -m "not (p0 or p1)"  SKIP (why))x").name == R"x(t.py -m "not (p0 or p1)")x");
}

TEST_CASE("a reason may hold parentheses and a hash") {
  CHECK(waiver("t SKIP (see f() at https://x/y#z) # owner=@ana").reason == "see f() at https://x/y#z");
  CHECK(waiver("t SKIP (see f() at https://x/y#z) # owner=@ana").comment == "owner=@ana");
  CHECK(waiver("t SKIP (fine :) really)").reason == "fine :) really");
  CHECK(waiver("t SKIP (sad :( indeed)").reason == "sad :( indeed");
  CHECK(waiver("t SKIP (a) ignored (b)").reason == "a");
  CHECK(waiver("t XFAIL (SKIP this)").marker == Marker::xfail);
  CHECK(waiver("t SKIP # (https://chat.example/p1)").reason.empty());
}

TEST_CASE("in a waiver, an entry's marker is part of the name") {
  CHECK(waiver("t.py::x TIMEOUT (9) SKIP").name == "t.py::x TIMEOUT (9)");
}

TEST_CASE("the error for a malformed marker says how to correct it") {
  CHECK(line_error("t SKIP flaky") == "the reason after SKIP must stand in parentheses: SKIP (flaky)");
  CHECK(line_error("t SKIP (flaky") == "the reason after SKIP is never closed; add ')'");
  CHECK(line_error("t SKIP XFAIL") == "XFAIL follows SKIP; keep one of them");
  for (const char* line : {"t TIMEOUT", "t TIMEOUT 9", "t TIMEOUT (x)", "t TIMEOUT (0)", "t TIMEOUT (-1)"}) {
    CHECK(line_error(line) ==
          "TIMEOUT takes a number of minutes above 0 in parentheses, such as TIMEOUT (90)");
  }
}

}  // namespace proctor::testing
