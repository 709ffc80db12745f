#include "server/commands/pull_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "base/text.hpp"
#include "forge/comment_text.hpp"
#include "report/markdown_text.hpp"

namespace proctor {
namespace {

// No forge allows more, and std::regex recurses for each character.
constexpr size_t k_longest_title = 1024;

// 0 for a line that is no heading.
size_t heading_level(std::string_view line) {
  const size_t level = std::min(line.find_first_not_of('#'), line.size());
  return level < line.size() && is_blank(line[level]) ? level : 0;
}

bool names_section(std::string_view line, const std::string& section) {
  std::string_view title = trim(line.substr(heading_level(line)));
  title = title.substr(0, title.find_last_not_of("#: ") + 1);
  return heading_level(line) > 0 && equal_ignoring_case(title, section);
}

// A template's hints stand in HTML comments, and do not fill a section. Code and quotes do.
std::string section_trouble(const std::vector<MarkdownLine>& text, const std::string& section) {
  const auto start =
      std::ranges::find_if(text, [&](const MarkdownLine& line) { return names_section(line.own, section); });
  if (start == text.end()) {
    return "is missing";
  }
  for (auto line = start + 1; line != text.end(); ++line) {
    const size_t level = heading_level(line->own);
    if (level > 0 && level <= heading_level(start->own)) {
      break;
    }
    if (level == 0 && (line->cites || !line->own.empty())) {
      return "";
    }
  }
  return "is empty";
}

}  // namespace

std::vector<std::string> check_pull(const PullChecks& checks, const PullRequest& pull) {
  std::vector<std::string> findings;
  if (!checks.title_pattern.empty() &&
      !std::regex_match(pull.title.substr(0, k_longest_title), std::regex(checks.title_pattern))) {
    findings.push_back(checks.title_example.empty()
                           ? "The title must match " + inline_code(checks.title_pattern) + "."
                           : "The title must look like " + inline_code(checks.title_example) + ".");
  }
  const auto description = markdown_lines(pull.description);
  for (const std::string& section : checks.sections) {
    if (const std::string trouble = section_trouble(description, section); !trouble.empty()) {
      findings.push_back(fmt::format("The description's section {} {}.", inline_code(section), trouble));
    }
  }
  return findings;
}

std::string checks_comment(const std::vector<std::string>& findings, bool only_waivers) {
  return titled_list("Please mend these; the checks run again after each edit", findings, 20'000) +
         (only_waivers
              ? "This change edits only the waive file. `/bot plan` shows which tests it stops or starts.\n"
              : "");
}

}  // namespace proctor
