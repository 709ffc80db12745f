#pragma once

// Reads a program's output as a terminal would show it.

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// Black and white are `plain`, because a page may be light or dark.
enum class Hue { plain, red, green, yellow, blue, magenta, cyan, grey };

struct TextStyle {
  Hue colour = Hue::plain;
  Hue background = Hue::plain;
  bool bold = false;
  bool faint = false;
  bool italic = false;
  bool underline = false;
  bool inverse = false;

  bool operator==(const TextStyle&) const = default;
};

struct StyledText {
  std::string text;  // printable
  TextStyle style;
};

struct StyledLine {
  size_t offset = 0;  // of its first byte in the output
  std::vector<StyledText> pieces;

  std::string text() const;
};

// Each of a terminal's colours becomes the nearest hue, and all other codes are dropped. Of a line that is
// rewritten after a carriage return, as a progress bar is, only the last state remains.
std::vector<StyledLine> styled_lines(std::string_view output);

}  // namespace proctor
