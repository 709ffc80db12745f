#include "waivers/edit.hpp"

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "catalog/waiver_text.hpp"
#include "support/project.hpp"
#include "support/property.hpp"
#include "waivers/audit.hpp"
#include "waivers/order.hpp"

namespace proctor::testing {
namespace {

std::string one_of(const Names& choices) {
  return choices[static_cast<size_t>(any_int(0, static_cast<int>(choices.size()) - 1))];
}

std::string with_line(const std::string& bytes, const std::string& line) {
  TextFile file = TextFile::parse(bytes).value();
  insert_waivers(file, {parse_waiver(line).value().value()});
  return file.bytes();
}

// With comments, blank lines, mixed line ends, bytes that are not UTF-8, and any encoding.
std::string any_waive_file() {
  const std::string encoding = one_of({"UTF-8", "UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE"});
  Names texts(static_cast<size_t>(any_int(0, 8)));
  for (std::string& text : texts) {
    text = one_of({"", "  ", "# note", encoding == "UTF-8" ? "# caf\xE9" : "# caf\xC3\xA9", "a SKIP (1)",
                   "k\tXFAIL  ", "full:H100/m SKIP (2) # x", "z UNSTABLE"});
  }
  if (any_int(0, 1) == 1) {
    std::ranges::sort(texts);
  }
  std::string bytes = encoding != "UTF-8" || any_int(0, 1) == 1 ? "\xEF\xBB\xBF" : "";
  for (const std::string& text : texts) {
    bytes += text + (&text == &texts.back() && any_int(0, 1) == 1 ? "" : one_of({"\n", "\r\n", "\r"}));
  }
  return encoding == "UTF-8" ? bytes : recode(bytes, "UTF-8", encoding.c_str()).value();
}

TEST_CASE("adding a waiver and removing it restores every byte") {
  check_property(2000, [] {
    const std::string original = any_waive_file();
    const std::string test = one_of({"0", "b", "n", "zz"});
    const Waivers before = waivers_in(TextFile::parse(original).value(), "");
    TextFile file = TextFile::parse(with_line(original, test + " SKIP (new)")).value();
    const Waivers after = waivers_in(file, "");
    RC_ASSERT(after.all().size() == before.all().size() + 1);
    RC_ASSERT(orders_of(before.all()).empty() || !orders_of(after.all()).empty());
    erase_waivers(file, WaiverFilter{test}.apply(after));
    RC_ASSERT(file.bytes() == original);
  });
}

TEST_CASE("no reason breaks out of its line, for Proctor or for upstream") {
  check_property(3000, [] {
    std::string reason = "x";
    for (int count = any_int(0, 8); count > 0; --count) {
      reason += one_of({"\n",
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
    const Marker marker = static_cast<Marker>(any_int(0, 2));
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
  CHECK(parse_waiver(replace_all(line, "[flaky]", "mended")).value()->reason == "see PR 12 mended");
}

TEST_CASE("a name that the waive file cannot carry is refused") {
  CHECK(!format_waiver({"", "bin::sharp # sign", Marker::skip, "r"}));
  CHECK(!format_waiver({"", "t.py::a[x SKIP y]", Marker::skip, "r"}));
  CHECK(!format_waiver({"", "t", Marker::skip, "r", "two words"}));
  CHECK(!format_waiver({"", "t", Marker::skip, " \n "}));
}

TEST_CASE("a new line keeps the file's order and its comments' places") {
  CHECK(with_line("# head\nb SKIP\n# about d\nd SKIP\n", "c SKIP") ==
        "# head\nb SKIP\nc SKIP\n# about d\nd SKIP\n");
  CHECK(with_line("# head\nb SKIP\n", "a SKIP") == "# head\na SKIP\nb SKIP\n");
  CHECK(with_line("# head\n\n# about b\nb SKIP\n", "a SKIP") == "# head\n\na SKIP\n# about b\nb SKIP\n");
  CHECK(with_line("a SKIP\nC SKIP\n", "b SKIP") == "a SKIP\nb SKIP\nC SKIP\n");
  CHECK(with_line("z SKIP\r\na SKIP", "m SKIP") == "z SKIP\r\na SKIP\r\nm SKIP");
}

TEST_CASE("a scoped line goes below an unscoped one that would overrule it") {
  CHECK(with_line("t SKIP\nu SKIP\n", "full:H100/t XFAIL") == "t SKIP\nfull:H100/t XFAIL\nu SKIP\n");
  CHECK(with_line("t SKIP\nfull:H100/t XFAIL\nu SKIP\n", "s SKIP") ==
        "s SKIP\nt SKIP\nfull:H100/t XFAIL\nu SKIP\n");
}

TEST_CASE("a bug number is not found inside a longer one") {
  const Waiver waiver =
      parse_waiver("t SKIP (https://bugs/1234) # see GPU-77 on CUDA 12.8 expires=2027-01-01").value().value();
  for (const char* bug : {"1234", "bugs/1234", "gpu-77"}) {
    CHECK(mentions(waiver, bug));
  }
  for (const char* bug : {"123", "234", "7", "2027", "12", "8"}) {
    CHECK(!mentions(waiver, bug));
  }
}

TEST_CASE("what counts as naming a bug") {
  for (const char* reason : {"https://bugs/x", "bug 7", "#12", "GPU-12", "see 5748664"}) {
    CHECK(names_a_bug(reason));
  }
  for (const char* reason : {"flaky", "fails on H100", "needs 80 GB", "RTX4090 only", "since 2026-01-05"}) {
    CHECK(!names_a_bug(reason));
  }
}

TEST_CASE("a waiver holds through its last day") {
  const Waiver waiver{.expires = "2027-03-01"};
  CHECK(!has_expired(waiver.expires, parse_date("2027-03-01").value()));
  CHECK(has_expired(waiver.expires, parse_date("2027-03-02").value()));
  CHECK(!parse_date("2027-02-30"));
  CHECK(!parse_date("01/02/2027"));
}

}  // namespace
}  // namespace proctor::testing
