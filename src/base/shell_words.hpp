#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace proctor {

// Splits a command by the POSIX shell's quoting rules. Nothing is expanded, and operators are ordinary words.
Result<std::vector<std::string>> split_words(std::string_view text);

// These return text that both a shell and `split_words` read back as exactly the given words.
std::string quote_word(std::string_view word);
std::string quote_words(const std::vector<std::string>& words);

// Quotes words as a command for a person to copy. The text is one printable line, whatever the words hold, so
// no report changes it. A shell reads it back as exactly these words, but `split_words` may not.
std::string shown_command(const std::vector<std::string>& words);

}  // namespace proctor
