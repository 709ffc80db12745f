#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// What a forge shows of one line of Markdown source.
struct MarkdownLine {
  std::string text;  // as typed, but trimmed and without HTML comments
  // True if the line starts with the keyword and is shown as its writer's own words: not as a quote or as
  // code, and not hidden in HTML.
  bool starts_with_keyword = false;
  size_t block_end = 0;          // if so, the index of the first line after its paragraph
  bool ends_in_comment = false;  // the line opens an HTML comment and does not close it
  size_t heading_level = 0;     // 0 unless it is a heading that starts with #, outside quotes and hidden text
  bool starts_content = false;  // something visible, other than a heading, starts on this line
};

// Parses the text with cmark-gfm, and returns one item for each line. The keyword may be in bold, and its
// case is ignored.
std::vector<MarkdownLine> read_markdown(std::string_view markdown, std::string_view keyword = "");

}  // namespace proctor
