#include "catalog/quoted_name.hpp"

#include <fmt/core.h>

#include <charconv>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr std::string_view k_open_quote = "$'";

bool starts_like_marker(std::string_view text) {
  return text.size() > 2 && text[0] == ' ' && text[1] != lower(text[1]) && text[2] != lower(text[2]);
}

}  // namespace

std::string quote_name(std::string_view name) {
  // Python ends a line at some characters outside ASCII, and the reader drops a byte order mark.
  const bool keeps_other_scripts = printable(name) == name && !contains(name, "\xC2\x85") &&
                                   !contains(name, "\xE2\x80") && !contains(name, "\xEF\xBB\xBF");
  std::string text(k_open_quote);
  for (size_t i = 0; i < name.size(); ++i) {
    const auto byte = static_cast<unsigned char>(name[i]);
    const bool is_plain = byte > '~' ? byte > '\x7F' && keeps_other_scripts
                                     : byte >= ' ' && !contains("'\\#$%", name.substr(i, 1)) &&
                                           !starts_like_marker(name.substr(i));
    text += is_plain ? std::string(1, name[i]) : fmt::format("\\x{:02X}", byte);
  }
  return text + "'";
}

std::optional<std::string> unquote_name(std::string_view text) {
  constexpr int k_hexadecimal = 16;
  if (text.size() <= k_open_quote.size() + 1 || !text.starts_with(k_open_quote) || !text.ends_with('\'')) {
    return std::nullopt;
  }
  text = text.substr(k_open_quote.size(), text.size() - k_open_quote.size() - 1);
  std::string name;
  while (!text.empty()) {
    unsigned char byte = 0;
    if (text.starts_with("\\x") && text.size() >= 4 &&
        std::from_chars(text.data() + 2, text.data() + 4, byte, k_hexadecimal).ptr == text.data() + 4) {
      name += static_cast<char>(byte);
      text.remove_prefix(4);
      continue;
    }
    text.remove_prefix(text.starts_with("\\\\") || text.starts_with("\\'") ? 1 : 0);
    name += text.front();
    text.remove_prefix(1);
  }
  return name;
}

}  // namespace proctor
