#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace proctor {

// Splits a command by the POSIX shell's quoting rules. Nothing is expanded, and operators are ordinary words.
Result<std::vector<std::string>> split_words(std::string_view text);

// If the command holds an unquoted operator such as &&, returns a warning that no shell will act on it, with
// advice on how to fix the command.
std::optional<std::string> shell_operator_warning(std::string_view text);

// These return text that both a shell and `split_words` read back as exactly the given words.
std::string quote_word(std::string_view word);
std::string quote_words(const std::vector<std::string>& words);

}  // namespace proctor
