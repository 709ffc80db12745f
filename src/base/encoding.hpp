#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace proctor {

// Converts a file's bytes to UTF-8 with "\n" line ends and no byte order mark. The file may be in UTF-8,
// UTF-16 or UTF-32. A byte that is not valid UTF-8 is read as Windows-1252. Fails on binary data.
Result<std::string> decode_text(std::string_view bytes);

// If the bytes start like UTF-16 or UTF-32, returns iconv's name for that encoding. Otherwise returns null.
const char* wide_encoding(std::string_view bytes);
// Converts between two encodings that iconv knows. Returns nullopt if the bytes are not valid in `from`.
std::optional<std::string> recode(std::string_view bytes, const char* from, const char* to);

// Returns valid UTF-8 that is safe in a terminal and in XML. Escape sequences are dropped, and line ends
// become "\n". Invalid bytes, and control characters other than tab and newline, become U+FFFD.
// Direction overrides and other invisible characters are shown by number, as in "<U+202E>".
std::string printable(std::string_view bytes);
// Like `printable`, but also turns tabs and newlines into spaces.
std::string printable_line(std::string_view bytes);

// Writes those invisible characters as JSON's escapes. `json` must be valid UTF-8.
std::string escape_invisible_for_json(std::string json);

}  // namespace proctor
