#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// Starts each of the bot's own comments.
inline constexpr std::string_view k_marker_start = "<!-- proctor:";

struct MarkdownLine {
  std::string own;  // the writer's own words: nothing that is quoted, in a code block or in an HTML comment
  bool cites = false;  // it is a line of a quote or a code block
};

std::vector<MarkdownLine> markdown_lines(std::string_view markdown);

// The lines of a comment that start with /bot, each joined with the lines that continue it.
std::vector<std::string> command_lines(std::string_view comment);

}  // namespace proctor
