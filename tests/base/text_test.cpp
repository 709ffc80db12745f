#include "base/text.hpp"

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/shell_words.hpp"
#include "base/suggest.hpp"
#include "base/time.hpp"
#include "support/project.hpp"
#include "support/property.hpp"

namespace proctor::testing {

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

TEST_CASE("printable leaves nothing that a terminal or XML would act on") {
  CHECK(printable("\x1B[31mred\x1B[0m\x1B]0;title\a!\r\n") == "red!\n");
  CHECK(printable("a\0b\xFF\xC2\x9B"s) == "a\uFFFDb\uFFFD\uFFFD");
  CHECK(printable_line("a\tb\nc") == "a b c");
}

TEST_CASE("split_words follows the shell's quoting and expands nothing") {
  CHECK(split_words(R"(a  'b c' "d \" \n" e\ f '' $HOME;*)").value() ==
        Names{"a", "b c", R"(d " \n)", "e f", "", "$HOME;*"});
  CHECK_FALSE(split_words("it's"));
}

TEST_CASE("quoted words split back into the same words") {
  check_property(200,
                 [](const Names& words) { RC_ASSERT(split_words(quote_words(words)).value() == words); });
}

TEST_CASE("nearest_names prefers few edits, then containment") {
  const Names names{"G1-PyTorch-1", "G1-PyTorch-2", "G2-CPP-1"};
  CHECK(nearest_names("G1-PyTroch-2", names) == Names{"G1-PyTorch-2"});
  CHECK(nearest_names("cpp", names) == Names{"G2-CPP-1"});
  CHECK(nearest_names("Nothing-Alike", names).empty());
  CHECK(suggestion("zzz", {"a", "b"}) == "; choose from a, b");
}

TEST_CASE("numbers are whole texts and finite") {
  CHECK(parse_number("8.6") == 8.6);
  CHECK(parse_integer("+4") == 4);
  for (const char* text : {"", "nan", "inf", "4x", " 4", "1e999"}) {
    CHECK_FALSE(parse_number(text));
  }
}

TEST_CASE("abridged cuts between characters") {
  CHECK(abridged("\u00E9\u00E9\u00E9\u00E9\u00E9\u00E9", 9) == "\u00E9...\u00E9");
}

TEST_CASE("durations read well at every scale") {
  CHECK(format_duration(Seconds(0.254)) == "0.25s");
  CHECK(format_duration(Seconds(30)) == "30s");
  CHECK(format_duration(Seconds(59.7)) == "1m 00s");
  CHECK(format_duration(Seconds(10800)) == "3h 00m");
}

TEST_CASE("the signature is HMAC-SHA256 (RFC 4231, test case 2)") {
  CHECK(hmac_sha256("Jefe", "what do ya want for nothing?") ==
        "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

}  // namespace proctor::testing
