#include "forge/comment_text.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_code_indent = 4;
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> k_hiding_tags{
    {{"<!--", "-->"}, {"<pre", "</pre>"}, {"<code", "</code>"}, {"<blockquote", "</blockquote>"}}};

size_t indent_of(std::string_view line) {
  size_t width = 0;
  for (const char c : line.substr(0, line.find_first_not_of(" \t"))) {
    width += c == '\t' ? k_code_indent : 1;
  }
  return width;
}

// The run of backticks or tildes that the text starts with, if it is long enough for a fence.
std::string_view leading_fence(std::string_view text) {
  const std::string_view run = text.starts_with('`') || text.starts_with('~')
                                   ? text.substr(0, text.find_first_not_of(text.front()))
                                   : "";
  return run.size() >= 3 ? run : "";
}

// A fence may open on the line of a list's bullet or number.
std::string_view opening_fence(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("-*+0123456789.) "), text.size()));
  const std::string_view fence = leading_fence(text);
  return fence.starts_with('`') && contains(text.substr(fence.size()), "`") ? "" : fence;
}

size_t backticks_at(std::string_view text, size_t place) {
  return std::min(text.find_first_not_of('`', place), text.size()) - place;
}

// Just after the first run of exactly this many backticks; npos without one.
size_t after_backticks(std::string_view text, size_t from, size_t count) {
  for (size_t place = text.find('`', from); place != std::string_view::npos;) {
    const size_t run = backticks_at(text, place);
    if (run == count) {
      return place + run;
    }
    place = text.find('`', place + run);
  }
  return std::string_view::npos;
}

// The length of the first run of backticks that the line does not close; 0 if it closes all.
size_t open_backticks(std::string_view line) {
  for (size_t place = line.find('`'); place != std::string_view::npos; place = line.find('`', place)) {
    const size_t run = backticks_at(line, place);
    place = after_backticks(line, place + run, run);
    if (place == std::string_view::npos) {
      return run;
    }
  }
  return 0;
}

class LineFilter {
 public:
  MarkdownLine read(std::string_view line) {
    const std::string_view text = trim(line);
    if (!m_fence.empty()) {
      if (text.starts_with(m_fence) && leading_fence(text) == text &&
          indent_of(line) < m_fence_indent + k_code_indent) {
        m_fence.clear();
      }
      return {.cites = true};
    }
    if (text.empty() && m_closing_tag == "</code>") {  // unlike the others, it ends with its paragraph
      m_closing_tag = "";
    }
    if (!m_closing_tag.empty()) {
      return {outside_tags(text)};
    }
    const bool indented = indent_of(line) >= k_code_indent && !m_in_paragraph;
    m_fence = indented ? "" : opening_fence(text);
    m_fence_indent = m_fence.empty() || line.starts_with(m_fence) ? 0 : line.find(m_fence);
    const bool own = !indented && m_fence.empty() && !text.starts_with('>');
    m_in_paragraph = own && !text.empty() && !text.starts_with('#');
    return {own ? outside_tags(text) : "", !own && !text.empty()};
  }

 private:
  std::string outside_tags(std::string_view text) {
    const std::string lowered = lower(text);
    std::string kept;
    for (size_t i = 0; i < text.size(); ++i) {
      const std::string_view rest = std::string_view(lowered).substr(i);
      const auto* tag = std::ranges::find_if(k_hiding_tags, [&](const auto& pair) {
        return rest.starts_with(pair.first) && (pair.first == "<!--" || rest.size() == pair.first.size() ||
                                                contains("> ", rest.substr(pair.first.size(), 1)));
      });
      if (m_closing_tag.empty() && tag != k_hiding_tags.end()) {
        m_closing_tag = tag->second;
      } else if (const size_t run = m_closing_tag.empty() ? backticks_at(text, i) : 0; run > 0) {
        const size_t end = after_backticks(text, i + run, run);  // a tag in code is no tag
        const size_t length = end == std::string_view::npos ? run : end - i;
        kept += text.substr(i, length);
        i += length - 1;
      } else if (m_closing_tag.empty()) {
        kept += text[i];
      } else if (rest.starts_with(m_closing_tag)) {
        i += std::exchange(m_closing_tag, "").size() - 1;
      }
    }
    return std::string(trim(kept));
  }

  std::string m_fence;
  size_t m_fence_indent = 0;
  std::string_view m_closing_tag;
  bool m_in_paragraph = false;
};

// Code in backticks may go on over the lines of a paragraph.
void hide_code_spans(std::vector<MarkdownLine>& all) {
  auto opened = all.begin();
  size_t run = 0;
  for (auto line = all.begin(); line != all.end(); ++line) {
    if (run > 0 && after_backticks(line->own, 0, run) != std::string_view::npos) {
      std::fill(opened + 1, line + 1, MarkdownLine{.cites = true});
      run = 0;
    } else if (run == 0 || line->own.empty()) {
      opened = line;
      run = open_backticks(line->own);
    }
  }
}

// What browsers and phones put in unseen.
std::string plain_spacing(std::string_view text) {
  std::string plain = printable(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n"));
  for (const char* invisible : {"\u200B", "\u200C", "\u200D", "\u200E", "\u2060", "\uFEFF"}) {
    plain = replace_all(plain, invisible, "");
  }
  for (const char* space : {"\u00A0", "\u2009", "\u202F", "\u3000"}) {
    plain = replace_all(plain, space, " ");
  }
  return plain;
}

bool starts_command(std::string_view line) {
  return equal_ignoring_case(line.substr(0, 4), "/bot") &&
         (line.size() == 4 || is_blank(line[4]) || line[4] == ':');
}

std::string without_bold(const std::string& line) {
  const bool bold = line.size() > 4 && line.starts_with("**") && line.ends_with("**");
  return bold ? line.substr(2, line.size() - 4) : line;
}

// Without this, a flag on the next line would be lost, and the run larger than was meant.
bool continues(std::string_view command, std::string_view line) {
  const bool is_flag =
      (line.starts_with("--") && line.size() > 2 && is_alphanumeric(line[2])) ||
      ((line.starts_with("—") || line.starts_with("–")) && line.size() > 3 && is_alphanumeric(line[3]));
  return !line.empty() && (is_flag || command.ends_with('\\') || command.ends_with(','));
}

}  // namespace

std::vector<MarkdownLine> markdown_lines(std::string_view markdown) {
  const std::string plain = plain_spacing(markdown);
  LineFilter filter;
  std::vector<MarkdownLine> all;
  for (const std::string_view line : lines(plain)) {
    all.push_back(filter.read(line));
  }
  hide_code_spans(all);
  return all;
}

std::vector<std::string> command_lines(std::string_view comment) {
  std::vector<std::string> commands;
  bool open = false;
  for (const auto& [line, cites] : markdown_lines(comment.starts_with(k_marker_start) ? "" : comment)) {
    if (starts_command(without_bold(line))) {
      commands.push_back(without_bold(line));
      open = true;
    } else if (open && continues(commands.back(), line)) {
      std::string& command = commands.back();
      command.resize(command.find_last_not_of("\\ ") + 1);
      command += " " + line;
    } else {
      open = false;
    }
  }
  return commands;
}

}  // namespace proctor
