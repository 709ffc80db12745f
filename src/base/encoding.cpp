#include "base/encoding.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>

#include "base/text.hpp"

namespace proctor {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view k_byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view k_replacement = "\xEF\xBF\xBD";

// Converts a byte of 0x80 or above. It uses a table, because opening a converter for each byte is slow.
const std::string& from_windows_1252(char byte) {
  static const auto k_upper_half = [] {
    std::array<std::string, 0x80> table;
    for (size_t i = 0; i < table.size(); ++i) {
      table[i] = recode(std::string(1, static_cast<char>(0x80 + i)), "WINDOWS-1252", "UTF-8")
                     .value_or(std::string(k_replacement));
    }
    return table;
  }();
  return k_upper_half[byte & 0x7F];
}

// Returns the length of the terminal escape sequence at the start of `text`.
size_t escape_length(std::string_view text) {
  size_t end = 2;
  if (text.starts_with("\x1B[")) {
    while (end < text.size() && text[end] >= ' ' && text[end] < '@') {
      ++end;
    }
    return end < text.size() && text[end] >= '@' && text[end] <= '~' ? end + 1 : end;
  }
  if (text.starts_with("\x1B]")) {
    end = text.find_first_of("\a\x1B\n", end);
    if (end != std::string_view::npos && text[end] != '\n') {
      return text.substr(end).starts_with("\x1B\\") ? end + 2 : end + 1;
    }
  }
  return 1;
}

// Replaces each byte that is not part of a valid UTF-8 character by `replacement(byte)`.
std::string replace_invalid_bytes(std::string_view bytes, const auto& replacement) {
  std::string text;
  while (true) {
    const auto* invalid = utf8::find_invalid(bytes.begin(), bytes.end());
    text.append(bytes.begin(), invalid);
    if (invalid == bytes.end()) {
      return text;
    }
    text += replacement(*invalid);
    bytes = {invalid + 1, bytes.end()};
  }
}

// These characters have no shape, and change the direction or the look of the text around them. The two
// joiners are not among them, because some scripts cannot be written without those.
bool is_invisible(char32_t code) {
  constexpr std::array<std::pair<char32_t, char32_t>, 9> k_ranges{{{0x061C, 0x061C},
                                                                   {0x180E, 0x180E},
                                                                   {0x200B, 0x200B},
                                                                   {0x200E, 0x200F},
                                                                   {0x2028, 0x202E},
                                                                   {0x2060, 0x206F},
                                                                   {0xFEFF, 0xFEFF},
                                                                   {0xFFF9, 0xFFFB},
                                                                   {0xE0000, 0xE007F}}};
  return code >= k_ranges.front().first && std::ranges::any_of(k_ranges, [&](const auto& range) {
           return code >= range.first && code <= range.second;
         });
}

}  // namespace

std::optional<std::string> recode(std::string_view bytes, const char* from, const char* to) {
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    return std::nullopt;
  }
  std::string input(bytes);
  std::string output(bytes.size() * 4, '\0');
  char* in = input.data();
  char* out = output.data();
  size_t in_left = input.size();
  size_t out_left = output.size();
  const size_t converted = iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (converted == static_cast<size_t>(-1)) {
    return std::nullopt;
  }
  output.resize(output.size() - out_left);
  return output;
}

// If there is no byte order mark, UTF-16 is recognised by the zero byte of its first character, which is
// assumed to be ASCII.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) {
    return "UTF-32LE";
  }
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) {
    return "UTF-32BE";
  }
  if (bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[0] != '\0' && bytes[1] == '\0')) {
    return "UTF-16LE";
  }
  if (bytes.starts_with("\xFE\xFF") || (bytes.size() > 1 && bytes[0] == '\0' && bytes[1] != '\0')) {
    return "UTF-16BE";
  }
  return nullptr;
}

Result<std::string> decode_text(std::string_view bytes) {
  std::optional<std::string> converted;
  if (const char* encoding = wide_encoding(bytes)) {
    converted = recode(bytes, encoding, "UTF-8");
    if (!converted) {
      return fail(ErrorKind::invalid_input,
                  std::string("the file starts as ") + encoding + " but is not; save it as UTF-8");
    }
    bytes = *converted;
  }
  if (contains(bytes, "\0"sv)) {
    return fail(ErrorKind::invalid_input, "the file holds NUL bytes, so it is not text; save it as UTF-8");
  }
  const std::string text = replace_invalid_bytes(bytes, from_windows_1252);
  // A file that was concatenated from several may have byte order marks in its middle too.
  return replace_all(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n"), k_byte_order_mark, "");
}

std::string printable(std::string_view bytes) {
  const std::string valid = replace_invalid_bytes(bytes, [](char /*byte*/) { return k_replacement; });
  std::string text;
  text.reserve(valid.size());
  for (std::string_view rest = valid; !rest.empty();) {
    const auto* next = rest.begin();
    const auto code = utf8::unchecked::next(next);
    if (code == 0x1B) {
      next = rest.begin() + escape_length(rest);
    } else if (code == '\r') {
      text += rest.starts_with("\r\n") ? "" : "\n";
    } else if ((code < ' ' && code != '\n' && code != '\t') || (code >= 0x7F && code < 0xA0) ||
               code == 0xFFFE || code == 0xFFFF) {
      text += k_replacement;
    } else if (is_invisible(code)) {
      text += fmt::format("<U+{:04X}>", static_cast<std::uint32_t>(code));
    } else {
      text.append(rest.begin(), next);
    }
    rest = {next, rest.end()};
  }
  return text;
}

std::string printable_line(std::string_view bytes) {
  std::string text = printable(bytes);
  std::ranges::replace_if(text, is_blank, ' ');
  return text;
}

std::string escape_invisible_for_json(std::string json) {
  if (std::ranges::all_of(json, [](unsigned char byte) { return byte < 0x80; })) {
    return json;
  }
  std::string escaped;
  for (auto next = json.cbegin(); next != json.cend();) {
    const auto start = next;
    const char32_t code = utf8::unchecked::next(next);
    // A terminal obeys the controls from U+0080 to U+009F too.
    if (!is_invisible(code) && (code < 0x80 || code >= 0xA0)) {
      escaped.append(start, next);
      continue;
    }
    std::u16string units;
    utf8::unchecked::utf8to16(start, next, std::back_inserter(units));
    for (const char16_t unit : units) {
      escaped += fmt::format("\\u{:04x}", static_cast<unsigned>(unit));
    }
  }
  return escaped;
}

}  // namespace proctor
