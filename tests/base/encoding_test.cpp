#include "base/encoding.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

using namespace std::string_literals;

TEST_CASE("decode_text gives the clean text for every way of saving it") {
  for (const std::string& bytes : {"a\xC3\xA9\nb\n"s,
                                   "\xEF\xBB\xBF"
                                   "a\xC3\xA9\r\nb\r\n"s,
                                   "a\xC3\xA9\rb\r"s, "a\xE9\nb\n"s,
                                   "\xFF\xFE"
                                   "a\0\xE9\0\r\0\n\0b\0\n\0"s,
                                   "\xFE\xFF\0a\0\xE9\0\n\0b\0\n"s, "a\0\xE9\0\n\0b\0\n\0"s}) {
    CHECK(decode_text(bytes).value() == "a\xC3\xA9\nb\n");
  }
  CHECK(decode_text("ELF\0\0"s).error().message ==
        "the file holds NUL bytes, so it is not text; save it as UTF-8");
  CHECK_FALSE(
      decode_text("\xFF\xFE"
                  "a"));
}

TEST_CASE("Windows-1252 is read from its first byte to its last") {
  CHECK(decode_text("a\x80\x81\xFF").value() == "a\xE2\x82\xAC\xEF\xBF\xBD\xC3\xBF");
}

TEST_CASE("printable leaves nothing that a terminal or XML would act on") {
  CHECK(printable("\x1B[31mred\x1B[0m\x1B]0;title\a!\r\n") == "red!\n");
  CHECK(printable("a\0b\xFF\xC2\x9B"s) == "a\uFFFDb\uFFFD\uFFFD");
  CHECK(printable_line("a\tb\nc") == "a b c");
}

TEST_CASE("UTF-32 is read in both byte orders") {
  for (const char* encoding : {"UTF-32LE", "UTF-32BE"}) {
    CHECK(decode_text(recode("\uFEFF\U0001F600\r\n", "UTF-8", encoding).value()).value() == "\U0001F600\n");
  }
}

TEST_CASE("each byte of an invalid UTF-8 sequence is replaced on its own") {
  CHECK(printable("\xC0\xAF") == "\uFFFD\uFFFD");                      // overlong
  CHECK(printable("\xED\xA0\x80") == "\uFFFD\uFFFD\uFFFD");            // a surrogate
  CHECK(printable("\xF4\x90\x80\x80") == "\uFFFD\uFFFD\uFFFD\uFFFD");  // beyond U+10FFFF
  CHECK(printable("\xE2\x82") == "\uFFFD\uFFFD");                      // cut off
  CHECK(decode_text("\xE2\x82 \xE2\x82\xAC").value() == "\u00E2\u201A \u20AC");
}

TEST_CASE("a byte order mark in the middle of a file is dropped") {
  CHECK(decode_text("a\r\uFEFF\nb").value() == "a\n\nb");
}

}  // namespace
}  // namespace proctor::testing
