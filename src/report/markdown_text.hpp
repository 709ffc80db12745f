#pragma once

// Markdown that holds other people's text. That text goes only into code, where a forge sees no mention,
// link, markup or command.

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// On one line, shortened to `most` bytes.
std::string inline_code(std::string_view text, size_t most = 300);
// For the middle of a line: as it is if it is only words and plain punctuation, else as code.
std::string prose_or_code(std::string_view text, size_t most = 300);
// "`a`, `b` and 4 more"
std::string inline_codes(const std::vector<std::string>& texts, size_t most);
// Ends with a blank line, as every block does. Whole lines are left out at the end beyond `most` bytes.
std::string code_block(std::string_view text, size_t most, std::string_view language = "text");
// The end of a program's output. Each line gets a margin, so that none can start with another bot's command.
std::string log_block(std::string_view text, size_t most);
// `title` is Proctor's own text.
std::string folded(std::string_view title, std::string_view blocks);

// As many of the pieces as fit into `most` bytes, whole, and then a line that counts the others.
std::string fitting(const std::vector<std::string>& pieces, size_t most, std::string_view noun);
// A list under a line of its own; nothing without items.
std::string titled_list(std::string_view title, const std::vector<std::string>& items, size_t most);

}  // namespace proctor
