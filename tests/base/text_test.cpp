#include "base/text.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("numbers are whole texts and finite") {
  CHECK(parse_number("8.6") == 8.6);
  CHECK(parse_integer("+4") == 4);
  for (const char* text : {"", "nan", "inf", "4x", " 4", "1e999"}) {
    CHECK_FALSE(parse_number(text));
  }
}

TEST_CASE("abridged cuts between characters") {
  CHECK(abridged("\u00E9\u00E9\u00E9\u00E9\u00E9\u00E9", 9) == "\u00E9...\u00E9");
  CHECK(abridged("a\U0001F600\U0001F600\U0001F600z", 11) == "a...z");
}

}  // namespace
}  // namespace proctor::testing
