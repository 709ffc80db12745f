#include "server/commands/pull_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "base/text.hpp"
#include "forge/markdown.hpp"
#include "report/markdown_text.hpp"

namespace proctor {
namespace {

// No forge allows a longer title. The limit matters because std::regex recurses for each character.
constexpr size_t k_longest_title = 1024;

bool names_section(const MarkdownLine& line, const std::string& section) {
  std::string_view title = line.text;
  title = trim(title.substr(std::min(line.heading_level, title.size())));
  title = title.substr(0, title.find_last_not_of("#: ") + 1);
  return line.heading_level > 0 && equal_ignoring_case(title, section);
}

// Returns an empty text if the section is in order. Code and quotes count as content. HTML comments do not,
// because a template keeps its hints in them.
std::string section_problem(const std::vector<MarkdownLine>& text, const std::string& section) {
  const auto start =
      std::ranges::find_if(text, [&](const MarkdownLine& line) { return names_section(line, section); });
  if (start == text.end()) {
    return "is missing";
  }
  for (auto line = start + 1; line != text.end(); ++line) {
    const size_t level = line->heading_level;
    if (level > 0 && level <= start->heading_level) {
      break;
    }
    if (line->starts_content) {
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
  const auto description = read_markdown(pull.description);
  for (const std::string& section : checks.sections) {
    if (const std::string problem = section_problem(description, section); !problem.empty()) {
      findings.push_back(fmt::format("The description's section {} {}.", inline_code(section), problem));
    }
  }
  return findings;
}

std::string checks_comment(const std::vector<std::string>& findings, bool only_waivers) {
  return titled_list("Please fix these; the checks run again after each edit", findings, 20'000) +
         (only_waivers
              ? "This change edits only the waive file. `/bot plan` shows which tests it stops or starts.\n"
              : "");
}

}  // namespace proctor
