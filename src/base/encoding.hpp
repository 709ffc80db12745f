#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace proctor {

// A file's bytes as UTF-8 with "\n" line ends and no byte order mark. Reads UTF-8, UTF-16 and UTF-32;
// a byte that is not UTF-8 is read as Windows-1252. Fails on binary data.
Result<std::string> decode_text(std::string_view bytes);

// iconv's name for a file in UTF-16 or UTF-32; null for any other.
const char* wide_encoding(std::string_view bytes);
// Nothing when the bytes are not in the encoding `from`.
std::optional<std::string> recode(std::string_view bytes, const char* from, const char* to);

// Valid UTF-8 that is safe in a terminal and in XML: escape sequences are dropped, and broken bytes and
// control characters other than tab and newline become U+FFFD.
std::string printable(std::string_view bytes);
// As `printable`, with tabs and newlines turned into spaces.
std::string printable_line(std::string_view bytes);

}  // namespace proctor
