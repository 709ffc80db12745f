#pragma once

// Builds Markdown around untrusted text. Such text goes only into code spans and code blocks, where a forge
// does not act on mentions, links, markup or commands. Every block that these functions return ends with a
// blank line.

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// Returns a code span on one line. The text is shortened to `max_bytes`.
std::string inline_code(std::string_view text, size_t max_bytes = 300);
// For use in the middle of a line. Returns the text unchanged if it has only words and plain punctuation, and
// otherwise as a code span.
std::string prose_or_code(std::string_view text, size_t max_bytes = 300);
// Returns a text such as "`a`, `b` and 4 more".
std::string inline_codes(const std::vector<std::string>& texts, size_t max_count);
// Returns a code block with the first lines of the text, as many as fit into `max_bytes`.
std::string code_block(std::string_view text, size_t max_bytes, std::string_view language = "text");
// Returns a code block with the last lines of a program's output. Each line gets a prefix, so that no line
// can start with another bot's command.
std::string log_block(std::string_view text, size_t max_bytes);
// Returns a section that opens on a click. `title` is not escaped, so it must be Proctor's own text.
std::string folded(std::string_view title, std::string_view blocks);

// Joins as many whole pieces as fit into `max_bytes`, and adds a line that counts the rest.
std::string fitting(const std::vector<std::string>& pieces, size_t max_bytes, std::string_view noun);
// Returns a list under a bold title, or an empty string if there are no items.
std::string titled_list(std::string_view title, const std::vector<std::string>& items, size_t max_bytes);

}  // namespace proctor
