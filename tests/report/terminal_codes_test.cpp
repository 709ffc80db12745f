#include "report/terminal_codes.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TextStyle style_after(const std::string& codes) {
  return styled_lines("\x1B[" + codes + "mx").at(0).pieces.at(0).style;
}

TEST_CASE("a colour lasts across lines until it is reset") {
  const auto shown = styled_lines("a\x1B[1;31mb\nc\x1B(B\x1B[md\n");
  REQUIRE(shown.size() == 2);
  CHECK(shown[0].text() == "ab");
  CHECK(shown[1].text() == "cd");
  CHECK(shown[1].offset == 10);
  CHECK(shown[1].pieces.at(0).style == TextStyle{.colour = Hue::red, .bold = true});
  CHECK(shown[1].pieces.at(1).style == TextStyle{});
}

TEST_CASE("every form of a colour becomes the nearest hue") {
  CHECK(style_after("92").colour == Hue::green);
  CHECK(style_after("90").colour == Hue::grey);
  CHECK(style_after("37") == TextStyle{});
  CHECK(style_after("38;5;196").colour == Hue::red);
  CHECK(style_after("38;5;244").colour == Hue::grey);
  CHECK(style_after("38;2;0;200;210;4") == TextStyle{.colour = Hue::cyan, .underline = true});
  CHECK(style_after("38:2::250:220:0").colour == Hue::yellow);
  CHECK(style_after("48;5;1") == TextStyle{.background = Hue::red});
  CHECK(style_after("1;2;31;22;39") == TextStyle{});
  CHECK(style_after("38;2;1") == TextStyle{});
  CHECK(style_after("99999999999999999999") == TextStyle{});
}

TEST_CASE("other codes are dropped, and a progress bar shows its last state") {
  CHECK(styled_lines("\x1B[2K\x1B]0;title\aa\xFF\x1B[3").at(0).text() == "a\uFFFD");
  CHECK(styled_lines("10%\r50%\r100%\r\x1B[K\r\n").at(0).text() == "100%");
}

}  // namespace
}  // namespace proctor::testing
