#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// Each of the bot's own comments starts with this.
inline constexpr std::string_view k_marker_start = "<!-- proctor:";

// Returns the lines of a comment that start with /bot, each joined with the lines that continue it. A line
// that the forge shows as a quote or as code, or does not show at all, is no command.
std::vector<std::string> command_lines(std::string_view comment);

}  // namespace proctor
