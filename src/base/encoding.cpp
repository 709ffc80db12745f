#include "base/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "base/text.hpp"

namespace proctor {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view k_byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view k_replacement = "\xEF\xBF\xBD";

struct Character {
  char32_t code;
  size_t length;
};

std::optional<Character> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) {
    return Character{lead, 1};
  }
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) {
    return std::nullopt;
  }
  char32_t code = lead & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0U) != 0x80U) {
      return std::nullopt;
    }
    code = (code << 6U) | (next & 0x3FU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  if (overlong || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
    return std::nullopt;
  }
  return Character{code, length};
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

// Without a byte order mark, the zero half of the first (ASCII) character gives UTF-16 away.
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

namespace {

// From a table, since opening a converter for each byte is slow.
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

// The length of the terminal escape sequence at the start of `text`.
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

}  // namespace

Result<std::string> decode_text(std::string_view bytes) {
  std::optional<std::string> converted;
  if (const char* encoding = wide_encoding(bytes)) {
    converted = recode(bytes, encoding, "UTF-8");
    if (!converted) {
      return fail(std::string("the file starts as ") + encoding + " but is not; save it as UTF-8");
    }
    bytes = *converted;
  }
  if (contains(bytes, "\0"sv)) {
    return fail("the file holds NUL bytes, so it is not text; save it as UTF-8");
  }
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto* special = std::ranges::find_if(bytes, [](char c) { return c == '\r' || (c & 0x80) != 0; });
    text.append(bytes.begin(), special);
    bytes = {special, bytes.end()};
    if (bytes.empty()) {
      break;
    }
    size_t used = 1;
    if (bytes.front() == '\r') {
      text += '\n';
      used = bytes.starts_with("\r\n") ? 2 : 1;
    } else if (bytes.starts_with(k_byte_order_mark)) {  // also mid-file, where files were concatenated
      used = k_byte_order_mark.size();
    } else if (const auto character = first_character(bytes)) {
      used = character->length;
      text += bytes.substr(0, used);
    } else {
      text += from_windows_1252(bytes.front());
    }
    bytes.remove_prefix(used);
  }
  return text;
}

std::string printable(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto character = first_character(bytes);
    size_t used = character ? character->length : 1;
    const char32_t code = character ? character->code : 0;
    if (code == 0x1B) {
      used = escape_length(bytes);
    } else if (code == '\r') {
      text += bytes.starts_with("\r\n") ? "" : "\n";
    } else if ((code < ' ' && code != '\n' && code != '\t') || (code >= 0x7F && code < 0xA0) ||
               code == 0xFFFE || code == 0xFFFF) {
      text += k_replacement;
    } else {
      text += bytes.substr(0, used);
    }
    bytes.remove_prefix(used);
  }
  return text;
}

std::string printable_line(std::string_view bytes) {
  std::string text = printable(bytes);
  std::ranges::replace_if(text, is_blank, ' ');
  return text;
}

}  // namespace proctor
