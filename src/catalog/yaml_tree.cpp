#include "catalog/yaml_tree.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <sstream>
#include <unordered_map>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_max_depth = 64;
constexpr size_t k_max_nodes = 1'000'000;
// A long scalar counts as several nodes. Otherwise its aliases could expand to much text within the node
// limit.
constexpr size_t k_scalar_bytes_per_node = 64;
constexpr const char* k_too_deep = "the YAML is nested past the limit of 64 levels; flatten it";

using Kind = YamlNode::Kind;

// `written` is the file from the start of an unquoted scalar on. Returns the comment that ends the scalar.
std::string_view comment_after(std::string_view written, std::string_view value) {
  constexpr std::string_view k_blanks = " \t\r\n";
  size_t end = value.size();
  if (!written.starts_with(value)) {
    // The scalar has an anchor or runs over several lines, so its words are found one by one.
    end = written.starts_with('&') ? written.find_first_of(k_blanks) : 0;
    for (const std::string_view word : split(value, ' ')) {
      end = written.find_first_not_of(k_blanks, end);
      if (end == std::string_view::npos || !written.substr(end).starts_with(word)) {
        return {};
      }
      end += word.size();
    }
  }
  const size_t start = written.find_first_not_of(" \t", end);
  if (start == std::string_view::npos || written[start] != '#') {
    return {};
  }
  return written.substr(start, written.find_first_of("\r\n", start) - start);
}

// Builds the tree from the parser's events, because yaml-cpp's own tree accepts repeated keys and has no
// limits.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(const Source& source, size_t line_count, Diagnostics& diagnostics)
      : m_source(source),
        m_line_count(std::max(static_cast<int>(line_count), 1)),
        m_diagnostics(diagnostics) {}

  YamlDocument finish() && {
    if (m_document.root == nullptr) {
      m_document.root = &m_document.nodes.emplace_back(YamlNode{.line = 1});
    }
    return std::move(m_document);
  }
  int last_line() const { return m_document.nodes.empty() ? 1 : m_document.nodes.back().line; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a token that it cannot parse, yaml-cpp would start new documents forever.
    if (mark.pos == m_document_start) {
      throw YAML::ParserException(mark, "unexpected character");
    }
    m_document_start = mark.pos;
    m_anchors.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    close(Open{make(Kind::null, mark), anchor}, mark);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const std::string_view written =
        std::string_view(m_source.text).substr(std::min<size_t>(mark.pos, m_source.text.size()));
    if (written.starts_with('!') && !written.starts_with("!!")) {
      m_diagnostics.error(m_source.at(line_of(mark)),
                          "YAML drops a leading '!' and the word that it starts; put the value in quotes");
    }
    // The operating system would cut an argument, a path or a variable short at the NUL.
    if (value.find('\0') != std::string::npos) {
      throw ReadError{line_of(mark),
                      "an escape in this value stands for NUL; use single quotes to keep a backslash"};
    }
    YamlNode* node = make(Kind::scalar, mark);
    node->text = value;
    // yaml-cpp gives this tag to a scalar without quotes.
    if (tag == "?") {
      node->is_plain = true;
      node->comment = comment_after(written, value);
      if (!written.starts_with(value)) {
        const std::string_view first_line = trim(written.substr(0, written.find('\n')));
        node->second_line = value.starts_with(first_line) ? first_line.size() + 1 : 0;
      }
    }
    close(Open{node, anchor, {.nodes = 1 + value.size() / k_scalar_bytes_per_node}}, mark);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = m_anchors.find(anchor);
    if (found == m_anchors.end()) {
      throw YAML::ParserException(mark, "an alias stands inside its own anchor");
    }
    count(found->second.size.nodes, mark);
    attach(found->second.node, found->second.size, mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::sequence, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::mapping, mark, anchor);
  }
  void OnSequenceEnd() override { close_innermost(); }
  void OnMapEnd() override { close_innermost(); }

  struct ReadError {
    int line;
    std::string message;
  };

 private:
  // The size that a node would have with its aliases expanded.
  struct Size {
    size_t nodes = 1;
    size_t depth = 0;
  };
  struct Open {
    YamlNode* node;
    YAML::anchor_t anchor;
    Size size;
  };
  struct Anchored {
    const YamlNode* node;
    Size size;
  };

  // yaml-cpp gives an empty value the position of what follows it, which may be past the last line.
  int line_of(const YAML::Mark& mark) const { return std::clamp(mark.line + 1, 1, m_line_count); }

  YamlNode* make(Kind kind, const YAML::Mark& mark) {
    count(1, mark);
    return &m_document.nodes.emplace_back(YamlNode{.kind = kind, .line = line_of(mark)});
  }

  void count(size_t nodes, const YAML::Mark& mark) {
    m_nodes += nodes;
    if (m_nodes > k_max_nodes) {
      throw ReadError{line_of(mark), "the YAML and its aliases expand past the limit of 1 million nodes"};
    }
  }

  void open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (m_open.size() >= k_max_depth) {
      throw ReadError{line_of(mark), k_too_deep};
    }
    m_open.push_back({make(kind, mark), anchor, {.depth = 1}});
  }

  void close_innermost() {
    const Open finished = m_open.back();
    m_open.pop_back();
    if (finished.node->kind == Kind::mapping) {
      make_fields(*finished.node);
    }
    YAML::Mark mark;
    mark.line = finished.node->line - 1;
    close(finished, mark);
  }

  void close(const Open& finished, const YAML::Mark& mark) {
    if (finished.anchor != YAML::NullAnchor) {
      m_anchors[finished.anchor] = {finished.node, finished.size};
    }
    attach(finished.node, finished.size, mark);
  }

  void attach(const YamlNode* node, Size size, const YAML::Mark& mark) {
    if (m_open.size() + size.depth > k_max_depth) {
      throw ReadError{line_of(mark), k_too_deep};
    }
    if (!m_open.empty()) {
      Open& parent = m_open.back();
      parent.node->items.push_back(node);
      parent.size = {parent.size.nodes + size.nodes, std::max(parent.size.depth, size.depth + 1)};
    } else if (node->kind != Kind::null) {
      if (m_document.root != nullptr) {
        throw ReadError{node->line,
                        "a second YAML document starts here; delete the '---' or '...' above, or "
                        "move the rest to a file of its own"};
      }
      m_document.root = node;
    }
  }

  // A mapping's keys and values were collected alternately in `items`. This turns them into `fields`.
  void make_fields(YamlNode& mapping) {
    std::unordered_map<std::string_view, int> first_lines;
    std::vector<const YamlNode*> merged;
    for (size_t i = 0; i + 1 < mapping.items.size(); i += 2) {
      const YamlNode& key = *mapping.items[i];
      const YamlNode* value = mapping.items[i + 1];
      if (key.kind != Kind::scalar) {
        m_diagnostics.error(m_source.at(key.line), "a key must be text; put it in quotes");
      } else if (const auto [first, is_new] = first_lines.emplace(key.text, key.line); !is_new) {
        m_diagnostics.error(m_source.at(key.line),
                            fmt::format("the key '{}' is given twice (first on line {}); merge the two or "
                                        "remove one",
                                        key.text, first->second));
      } else if (key.text == "<<") {
        merged = value->kind == Kind::sequence ? value->items : std::vector{value};
      } else {
        mapping.fields.push_back({key.text, key.line, value});
      }
    }
    for (const YamlNode* base : merged) {
      if (base->kind != Kind::mapping) {
        m_diagnostics.error(m_source.at(mapping.line), "'<<' takes a mapping, or a sequence of mappings");
      }
      for (const YamlNode::Field& field : base->fields) {
        if (first_lines.emplace(field.key, field.line).second) {
          mapping.fields.push_back(field);
        }
      }
    }
    mapping.items = {};
  }

  const Source& m_source;
  int m_line_count;
  Diagnostics& m_diagnostics;
  YamlDocument m_document;
  std::vector<Open> m_open;
  std::unordered_map<YAML::anchor_t, Anchored> m_anchors;
  size_t m_nodes = 0;
  int m_document_start = -1;
};

// yaml-cpp scans a whole flow collection before it sends an event, and allocates hundreds of bytes for each
// bracket. A very long run of opening brackets must therefore be found before parsing.
std::optional<size_t> line_with_too_many_brackets(const std::vector<std::string_view>& text) {
  constexpr size_t k_most_in_a_row = 10'000;
  size_t run = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    for (const char c : text[i]) {
      run = c == '[' || c == '{' ? run + 1 : is_blank(c) ? run : 0;
      if (run > k_most_in_a_row) {
        return i + 1;
      }
    }
  }
  return std::nullopt;
}

std::string syntax_hint(const YAML::Exception& error, std::string_view line) {
  if (contains(line.substr(0, line.find_first_not_of(" \t")), "\t")) {
    return "indent with spaces, not tabs";
  }
  if (contains(error.msg, "alias") || contains(error.msg, "anchor")) {
    return "put a value that starts with * or & in quotes";
  }
  return "check the indentation and brackets here and just above, and quote values that hold ': '";
}

}  // namespace

const YamlNode::Field* YamlNode::find(std::string_view key) const {
  const auto found = std::ranges::find(fields, key, &Field::key);
  return found == fields.end() ? nullptr : &*found;
}

std::optional<YamlDocument> parse_yaml(const Source& source, Diagnostics& diagnostics) {
  const auto text = lines(source.text);
  if (const auto line = line_with_too_many_brackets(text)) {
    diagnostics.error(source.at(*line), k_too_deep);
    return std::nullopt;
  }
  // yaml-cpp takes Ctrl-D for the end of the file, and would silently drop the rest.
  if (const auto cut =
          std::ranges::find_if(text, [](std::string_view line) { return contains(line, "\x04"); });
      cut != text.end()) {
    diagnostics.error(source.at(static_cast<size_t>(cut - text.begin()) + 1),
                      "not valid YAML: this line holds the control character Ctrl-D; delete it");
    return std::nullopt;
  }
  // yaml-cpp accepts an unclosed quote that runs to the end of the file. An added document end makes it an
  // error.
  std::istringstream input(source.text + "\n...\n");
  TreeBuilder builder(source, text.size(), diagnostics);
  try {
    YAML::Parser parser(input);
    while (parser.HandleNextDocument(builder)) {
    }
    return std::move(builder).finish();
  } catch (const TreeBuilder::ReadError& error) {
    diagnostics.error(source.at(error.line), error.message);
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR) {
      diagnostics.error(source.at(builder.last_line()),
                        "not valid YAML: a quote on or after this line is never closed; close it");
      return std::nullopt;
    }
    const size_t line = std::clamp<size_t>(error.mark.line + 1, 1, std::max<size_t>(text.size(), 1));
    diagnostics.error(source.at(line), fmt::format("not valid YAML: {}; {}", error.msg,
                                                   syntax_hint(error, text.empty() ? "" : text[line - 1])));
  }
  return std::nullopt;
}

}  // namespace proctor
