#include "forge/comment_text.hpp"

#include "base/text.hpp"
#include "forge/markdown.hpp"

namespace proctor {
namespace {

bool starts_command(std::string_view line) {
  return equal_ignoring_case(line.substr(0, 4), "/bot") &&
         (line.size() == 4 || is_blank(line[4]) || line[4] == ':');
}

std::string without_bold(const std::string& line) {
  const bool bold = line.size() > 4 && line.starts_with("**") && line.ends_with("**");
  return bold ? line.substr(2, line.size() - 4) : line;
}

// If a flag on the next line were lost, the run would be larger than its writer meant.
bool continues(std::string_view command, std::string_view line) {
  const bool is_flag =
      (line.starts_with("--") && line.size() > 2 && is_alphanumeric(line[2])) ||
      ((line.starts_with("—") || line.starts_with("–")) && line.size() > 3 && is_alphanumeric(line[3]));
  return !line.empty() && (is_flag || command.ends_with('\\') || command.ends_with(','));
}

}  // namespace

std::vector<std::string> command_lines(std::string_view comment) {
  std::vector<std::string> commands;
  const auto all = read_markdown(comment.starts_with(k_marker_start) ? "" : comment, "/bot");
  size_t open_until = 0;  // the last command may continue on the lines before this index
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string& line = all[i].text;
    if (starts_command(without_bold(line))) {
      open_until = all[i].starts_with_keyword ? all[i].block_end : 0;
      if (all[i].starts_with_keyword) {
        commands.push_back(without_bold(line));
      }
    } else if (i < open_until && !all[i - 1].ends_in_comment && continues(commands.back(), line)) {
      std::string& command = commands.back();
      command.resize(command.find_last_not_of("\\ ") + 1);
      command += " " + line;
    } else {
      open_until = 0;
    }
  }
  return commands;
}

}  // namespace proctor
