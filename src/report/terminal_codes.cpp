#include "report/terminal_codes.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

using Codes = std::span<const long long>;

// The first eight colours of a terminal have a bit each for red, green and blue. The next eight are brighter.
Hue basic_hue(long long index) {
  constexpr std::array k_hues{Hue::plain, Hue::red,     Hue::green, Hue::yellow,
                              Hue::blue,  Hue::magenta, Hue::cyan,  Hue::plain};
  return index == 8 ? Hue::grey : k_hues.at(static_cast<size_t>(index % 8));
}

Hue nearest_hue(long long red, long long green, long long blue) {
  const auto [least, most] = std::minmax({red, green, blue});
  if (most - least < 40) {
    return most > 60 && most < 200 ? Hue::grey : Hue::plain;
  }
  const long long middle = (least + most) / 2;
  return basic_hue((red > middle ? 1 : 0) + (green > middle ? 2 : 0) + (blue > middle ? 4 : 0));
}

// After the basic colours, the palette has a cube with six levels a side, and then 24 greys.
Hue palette_hue(long long index) {
  if (index < 16) {
    return basic_hue(index);
  }
  if (index >= 232) {
    const long long level = (index - 232) * 10 + 8;
    return nearest_hue(level, level, level);
  }
  return nearest_hue((index - 16) / 36 * 51, (index - 16) / 6 % 6 * 51, (index - 16) % 6 * 51);
}

// Takes "5;INDEX" or "2;RED;GREEN;BLUE" off the front of the codes.
Hue take_colour(Codes& codes) {
  const Codes all = codes;
  const size_t length = !all.empty() && all[0] == 5 ? 2 : 4;
  codes = all.subspan(std::min(length, all.size()));
  if (all.size() < length) {
    return Hue::plain;
  }
  return length == 2 ? palette_hue(all[1]) : nearest_hue(all[1], all[2], all[3]);
}

void apply_attribute(TextStyle& style, long long code) {
  const bool on = code < 20;
  if (code == 0) {
    style = {};
  } else if (code == 1) {
    style.bold = true;
  } else if (code == 2) {
    style.faint = true;
  } else if (code == 22) {
    style.bold = style.faint = false;
  } else if (code == 3 || code == 23) {
    style.italic = on;
  } else if (code == 4 || code == 24) {
    style.underline = on;
  } else if (code == 7 || code == 27) {
    style.inverse = on;
  }
}

void apply_codes(TextStyle& style, std::string_view parameters) {
  const std::string separated = replace_all(replace_all(parameters, "::", ":"), ":", ";");
  std::vector<long long> numbers;
  for (const std::string_view number : split(separated, ';')) {
    numbers.push_back(std::clamp(parse_integer(number).value_or(0), 0LL, 255LL));
  }
  for (Codes codes = numbers; !codes.empty();) {
    const long long code = codes.front();
    codes = codes.subspan(1);
    const long long tens = code / 10;
    const long long units = code % 10;
    Hue& hue = tens == 3 || tens == 9 ? style.colour : style.background;
    if (tens == 3 || tens == 4) {
      hue = units == 8 ? take_colour(codes) : units == 9 ? Hue::plain : basic_hue(units);
    } else if ((tens == 9 || tens == 10) && units < 8) {
      hue = basic_hue(units + 8);
    } else if (code == 58) {
      take_colour(codes);  // of the underline
    } else {
      apply_attribute(style, code);
    }
  }
}

void add_piece(std::vector<StyledText>& pieces, std::string_view bytes, const TextStyle& style) {
  // `tput sgr0` also selects the usual character set.
  std::string text = printable(replace_all(bytes, "\x1B(B", ""));
  if (!pieces.empty() && pieces.back().style == style) {
    pieces.back().text += text;
  } else if (!text.empty()) {
    pieces.push_back({std::move(text), style});
  }
}

std::vector<StyledText> styled_pieces(std::string_view bytes, TextStyle& style) {
  std::vector<StyledText> pieces;
  size_t taken = 0;
  for (size_t at = bytes.find("\x1B["); at != std::string_view::npos; at = bytes.find("\x1B[", at + 1)) {
    const size_t end = bytes.find_first_not_of("0123456789;:", at + 2);
    if (end != std::string_view::npos && bytes[end] == 'm') {
      add_piece(pieces, bytes.substr(taken, at - taken), style);
      apply_codes(style, bytes.substr(at + 2, end - at - 2));
      taken = end + 1;
    }
  }
  add_piece(pieces, bytes.substr(taken), style);
  return pieces;
}

}  // namespace

std::string StyledLine::text() const {
  std::string whole;
  for (const StyledText& piece : pieces) {
    whole += piece.text;
  }
  return whole;
}

std::vector<StyledLine> styled_lines(std::string_view output) {
  std::vector<StyledLine> styled;
  TextStyle style;
  for (const std::string_view line : lines(output)) {
    StyledLine& shown = styled.emplace_back(StyledLine{static_cast<size_t>(line.data() - output.data())});
    for (const std::string_view state : split(line, '\r')) {
      if (auto pieces = styled_pieces(state, style); !pieces.empty()) {
        shown.pieces = std::move(pieces);
      }
    }
  }
  return styled;
}

}  // namespace proctor
