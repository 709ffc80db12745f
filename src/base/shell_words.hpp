#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace proctor {

// Splits by the POSIX shell's quoting rules. Nothing is expanded and no operator is special.
Result<std::vector<std::string>> split_words(std::string_view text);

// For a command that holds an unquoted && or the like: that no shell will act on it, and the mend.
std::optional<std::string> shell_operator_warning(std::string_view text);

// Text that a shell, and `split_words`, reads back as exactly these words.
std::string quote_word(std::string_view word);
std::string quote_words(const std::vector<std::string>& words);

}  // namespace proctor
