#include "forge/markdown.hpp"

#include <cmark-gfm.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// The parser reports the lines of blocks reliably, but not those of the text inside them. So each line that
// starts with the keyword is tagged with its index between two of these characters, and the tags are then
// looked for in the parsed document. `printable` has removed the character from the comment itself.
constexpr char k_line_tag = '\x1f';
constexpr std::string_view k_comment_start = "<!--";
constexpr std::string_view k_comment_end = "-->";
// A forge shows the content of these HTML elements as a quote or as code.
constexpr std::array<std::string_view, 7> k_citing_elements{"blockquote", "q",    "pre", "code",
                                                            "kbd",        "samp", "tt"};

// cmark-gfm takes quadratic time for deep nesting, for brackets, and for "<?" or "<!" without an end.
// Whatever exceeds these limits is left out of the parser's input.
constexpr size_t k_longest_line_prefix = 64;
constexpr int k_most_brackets = 5000;
constexpr int k_most_declarations = 100;

// Removes the invisible characters and the unusual spaces that browsers and phones put in.
std::string plain_spacing(std::string_view text) {
  std::string plain = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  for (const char* invisible : {"\u200B", "\u200C", "\u200D", "\u200E", "\u2060", "\uFEFF"}) {
    plain = replace_all(plain, invisible, "");
  }
  for (const char* space : {"\u00A0", "\u2009", "\u202F", "\u3000"}) {
    plain = replace_all(plain, space, " ");
  }
  return printable(plain);
}

// Removes the HTML comments outside backticks. A comment that does not end takes the rest of the line.
MarkdownLine without_comments(std::string_view line) {
  std::string kept;
  bool in_code = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (!in_code && line.substr(i).starts_with(k_comment_start)) {
      const size_t end = line.find(k_comment_end, i);
      if (end == std::string_view::npos) {
        return {.text = std::string(trim(kept)), .ends_in_comment = true};
      }
      i = end + k_comment_end.size() - 1;
    } else {
      in_code = in_code != (line[i] == '`');
      kept += line[i];
    }
  }
  return {std::string(trim(kept))};
}

// Returns the length of the indentation and of the markers of quotes and lists with which the line starts.
size_t prefix_length(std::string_view line) {
  size_t length = 0;
  while (length < line.size()) {
    const size_t digits_end = std::min(line.find_first_not_of("0123456789", length), line.size());
    const std::string_view markers = digits_end > length ? ".)" : "-*+";
    if (is_blank(line[length]) || line[length] == '>') {
      ++length;
    } else if (digits_end + 1 < line.size() && contains(markers, line.substr(digits_end, 1)) &&
               is_blank(line[digits_end + 1])) {
      length = digits_end + 2;
    } else {
      break;
    }
  }
  return length;
}

// `text` follows "&#".
bool is_tag_reference(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("xX0"), text.size()));
  return text.starts_with("31") || lower(text).starts_with("1f");
}

bool is_table_rule(std::string_view line) {
  return contains(line, "|") && contains(line, "-") &&
         line.find_first_not_of("|-: \t") == std::string_view::npos;
}

// Builds the parser's input line by line, with the tags and within the limits above.
class ParserInput {
 public:
  explicit ParserInput(std::string_view keyword) : m_keyword(keyword) {}

  void add(std::string_view line, std::string_view shown, size_t index) {
    const size_t prefix = prefix_length(line);
    m_in_table = is_table_rule(line) || (m_in_table && !trim(line).empty());
    // The parser's extension for tables is not used, because a small table can exhaust its memory. Without
    // it, the parser does not know that an indented line after a table's rows is code.
    const bool is_code = m_in_table && (line.starts_with("    ") || contains(line.substr(0, prefix), "\t"));
    const std::string_view word = shown.substr(shown.starts_with("**") ? 2 : 0, m_keyword.size());
    if (prefix > k_longest_line_prefix) {
      const std::string_view kept = line.substr(0, prefix_length(line.substr(0, k_longest_line_prefix)));
      m_text += kept;
      m_text += contains(line.substr(0, prefix), ">") && !contains(kept, ">") ? ">" : "";
      append(line.substr(prefix));
    } else if (!m_keyword.empty() && !is_code && equal_ignoring_case(word, m_keyword) &&
               contains(line, word)) {
      const size_t end = line.find(word) + word.size();
      append(line.substr(0, end));
      m_text += k_line_tag + std::to_string(index) + k_line_tag;
      append(line.substr(end));
    } else {
      append(line);
    }
    m_text += '\n';
  }

  const std::string& text() const { return m_text; }

 private:
  void append(std::string_view part) {
    for (size_t i = 0; i < part.size(); ++i) {
      const std::string_view rest = part.substr(i);
      const bool declares =
          rest.starts_with("<?") || (rest.starts_with("<!") && !rest.starts_with(k_comment_start));
      // A character reference must not be able to spell a tag.
      const bool spells_tag = rest.starts_with("&#") && is_tag_reference(rest.substr(2, 12));
      const bool over_limit = (declares && ++m_declarations > k_most_declarations) ||
                              (part[i] == '[' && ++m_brackets > k_most_brackets);
      m_text += over_limit || spells_tag ? '{' : part[i];
    }
  }

  std::string_view m_keyword;
  std::string m_text;
  bool m_in_table = false;
  int m_brackets = 0;
  int m_declarations = 0;
};

// Walks through the parsed document in order, and notes for each line what is shown of it. The parser passes
// HTML on as text, so this class keeps track of the HTML comments and elements that are open.
class DocumentReader {
 public:
  explicit DocumentReader(std::vector<MarkdownLine>& lines) : m_lines(lines) {}

  void enter(cmark_node* node) {
    const cmark_node_type type = cmark_node_get_type(node);
    if ((type & CMARK_NODE_TYPE_MASK) == CMARK_NODE_TYPE_BLOCK) {
      m_block = node;
    }
    if (type == CMARK_NODE_HEADING && !is_cited() && line_of(node).text.starts_with('#')) {
      line_of(node).heading_level = static_cast<size_t>(cmark_node_get_heading_level(node));
    } else if (type == CMARK_NODE_TEXT || type == CMARK_NODE_HTML_INLINE || type == CMARK_NODE_HTML_BLOCK) {
      read_text(cmark_node_get_literal(node), type);
    } else if (type == CMARK_NODE_BLOCK_QUOTE || type == CMARK_NODE_CODE_BLOCK || type == CMARK_NODE_CODE ||
               type == CMARK_NODE_IMAGE || type == CMARK_NODE_ITEM || type == CMARK_NODE_THEMATIC_BREAK) {
      note_content();
    }
    m_quotes += type == CMARK_NODE_BLOCK_QUOTE ? 1 : 0;
  }

  void leave(cmark_node* node) {
    const cmark_node_type type = cmark_node_get_type(node);
    m_quotes -= type == CMARK_NODE_BLOCK_QUOTE ? 1 : 0;
    if (type == CMARK_NODE_PARAGRAPH || type == CMARK_NODE_HEADING) {
      m_in_comment = m_in_comment && !m_comment_is_inline;
      m_inline_code = 0;
    }
  }

 private:
  MarkdownLine& line_of(cmark_node* block) {
    return m_lines[std::clamp<size_t>(static_cast<size_t>(cmark_node_get_start_line(block)), 1,
                                      m_lines.size()) -
                   1];
  }

  bool is_cited() const {
    return m_quotes > 0 || m_in_comment || m_inline_code > 0 ||
           std::ranges::any_of(m_open_elements, [](int count) { return count > 0; });
  }

  void note_content() {
    MarkdownLine& line = line_of(m_block);
    line.starts_content = line.starts_content || (!m_in_comment && line.heading_level == 0);
  }

  // Comments are also looked for in plain text, because forges accept some that this version of the parser
  // does not, such as those that contain "--".
  void read_text(std::string_view text, cmark_node_type type) {
    for (size_t i = 0; i < text.size(); ++i) {
      const std::string_view rest = text.substr(i);
      if (m_in_comment) {
        m_in_comment = !rest.starts_with(k_comment_end);
        i += m_in_comment ? 0 : k_comment_end.size() - 1;
      } else if (rest.starts_with(k_comment_start)) {
        m_in_comment = true;
        m_comment_is_inline = type != CMARK_NODE_HTML_BLOCK;
      } else if (text[i] == k_line_tag) {
        const size_t end = std::min(rest.find(k_line_tag, 1), rest.size());
        note_tag(rest.substr(1, end - 1));
        i += end;
      } else if (text[i] != '\n' && !is_blank(text[i])) {
        note_content();
        if (text[i] == '<' && type != CMARK_NODE_TEXT) {
          note_element(rest.substr(1), type == CMARK_NODE_HTML_INLINE);
        }
      }
    }
  }

  void note_tag(std::string_view digits) {
    const auto index = parse_integer(digits);
    if (index && *index >= 0 && std::cmp_less(*index, m_lines.size()) && !is_cited()) {
      MarkdownLine& line = m_lines[static_cast<size_t>(*index)];
      line.starts_with_keyword = true;
      line.block_end = static_cast<size_t>(cmark_node_get_end_line(m_block));
    }
  }

  // `tag` is the text after "<". A <code> that opens inside a paragraph ends with that paragraph.
  void note_element(std::string_view tag, bool is_inline) {
    const bool closes = tag.starts_with('/');
    tag.remove_prefix(closes ? 1 : 0);
    const std::string_view name = tag.substr(0, tag.find_first_of(" \t\n/<>"));
    for (size_t i = 0; i < k_citing_elements.size(); ++i) {
      if (equal_ignoring_case(name, k_citing_elements.at(i))) {
        const bool is_inline_code =
            k_citing_elements.at(i) == "code" && (closes ? m_inline_code > 0 : is_inline);
        int& open = is_inline_code ? m_inline_code : m_open_elements.at(i);
        open = std::max(0, open + (closes ? -1 : 1));
      }
    }
  }

  std::vector<MarkdownLine>& m_lines;
  cmark_node* m_block = nullptr;  // the block that was entered last
  int m_quotes = 0;
  bool m_in_comment = false;
  bool m_comment_is_inline = false;
  int m_inline_code = 0;
  std::array<int, k_citing_elements.size()> m_open_elements{};
};

}  // namespace

std::vector<MarkdownLine> read_markdown(std::string_view markdown, std::string_view keyword) {
  const std::string plain = plain_spacing(markdown);
  std::vector<MarkdownLine> all;
  ParserInput input(keyword);
  for (const std::string_view line : lines(plain)) {
    all.push_back(without_comments(line));
    input.add(line, all.back().text, all.size() - 1);
  }
  if (all.empty()) {
    return all;
  }
  const std::unique_ptr<cmark_node, decltype(&cmark_node_free)> document(
      cmark_parse_document(input.text().data(), input.text().size(), CMARK_OPT_DEFAULT), cmark_node_free);
  const std::unique_ptr<cmark_iter, decltype(&cmark_iter_free)> walk(cmark_iter_new(document.get()),
                                                                     cmark_iter_free);
  DocumentReader reader(all);
  while (cmark_iter_next(walk.get()) != CMARK_EVENT_DONE) {
    if (cmark_iter_get_event_type(walk.get()) == CMARK_EVENT_ENTER) {
      reader.enter(cmark_iter_get_node(walk.get()));
    } else {
      reader.leave(cmark_iter_get_node(walk.get()));
    }
  }
  return all;
}

}  // namespace proctor
