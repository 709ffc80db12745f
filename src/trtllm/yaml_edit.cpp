#include "trtllm/yaml_edit.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "catalog/yaml_text.hpp"

namespace proctor {
namespace {

// `prefix` is the indentation, with the dash of an item.
std::string format_child(const YamlData& child, bool is_field, const std::string& prefix) {
  constexpr size_t k_deepest_block = 2;
  const std::string start = is_field ? prefix + yaml_scalar(child.key) + ":" : prefix;
  if (!is_field || child.children.empty() || prefix.size() > k_deepest_block) {
    return start + (is_field ? " " : "") + flow_text(child) +
           (child.comment.empty() ? "" : "  " + child.comment) + "\n";
  }
  std::string text = start + "\n";
  for (const YamlData& inner : child.children) {
    text += format_child(inner, child.is_mapping(), prefix + (child.is_mapping() ? "  " : "  - "));
  }
  return text;
}

// Line indices, from 0. The end is excluded.
struct LineSpan {
  size_t begin = 0;
  size_t end = 0;
};

class YamlEditor {
 public:
  explicit YamlEditor(const std::vector<TextLine>& lines) : m_lines(lines) {}

  std::vector<TextLine> edit(const YamlData& current, const YamlData& wanted) && {
    const LineSpan body = without_trailing_comments({0, m_lines.size()});
    if (is_block(current, body)) {
      write_children(current, wanted, body);
    }
    copy({body.end, m_lines.size()});
    return std::move(m_out);
  }

  std::vector<TextLine> rewrite(const YamlData& wanted) && {
    write_comments({0, m_lines.size()}, "");
    write(format_yaml(wanted));
    return std::move(m_out);
  }

 private:
  static size_t line_of(const YamlData& data) { return static_cast<size_t>(data.where.line - 1); }

  // The indentation before a field's key or an item's value, with any dash.
  std::string prefix_at(size_t line) const {
    const std::string& text = m_lines[line].text;
    return text.substr(0, text.find_first_not_of(" -"));
  }

  LineSpan without_trailing_comments(LineSpan span) const {
    while (span.end > span.begin &&
           trim(m_lines[span.end - 1].text) == yaml_comment(m_lines[span.end - 1].text)) {
      --span.end;
    }
    return span;
  }

  // True if each child begins a line of its own within the span.
  bool is_block(const YamlData& data, LineSpan span) const {
    for (const YamlData& child : data.children) {
      const size_t line = line_of(child);
      if (line < span.begin || line >= span.end) {
        return false;
      }
      const std::string prefix = prefix_at(line);
      if (data.is_mapping() ? !m_lines[line].text.substr(prefix.size()).starts_with(child.key)
                            : !contains(prefix, "- ")) {
        return false;
      }
      span.begin = line + 1;
    }
    return !data.children.empty();
  }

  void copy(LineSpan span) {
    for (size_t line = span.begin; line < span.end; ++line) {
      m_out.push_back(m_lines[line]);
    }
  }

  void write(const std::string& text) {
    for (const std::string_view line : lines(text)) {
      m_out.push_back(TextLine::fresh(std::string(line)));
    }
  }

  void write_comments(LineSpan span, const std::string& indentation) {
    for (size_t line = span.begin; line < span.end; ++line) {
      if (const std::string_view comment = yaml_comment(m_lines[line].text); !comment.empty()) {
        write(indentation + std::string(comment));
      }
    }
  }

  void write_child(const YamlData& current, YamlData wanted, bool is_field, LineSpan span) {
    if (same_content(&current, &wanted)) {
      copy(span);
    } else if (current.kind == wanted.kind && !wanted.children.empty() && is_block(current, span)) {
      write_children(current, wanted, span);
    } else {
      const std::string prefix = prefix_at(span.begin);
      const bool keeps_line = !is_field && span.end == span.begin + 1;
      wanted.comment = keeps_line ? yaml_comment(m_lines[span.begin].text) : "";
      write_comments(keeps_line ? LineSpan{} : span, prefix.substr(0, prefix.find('-')));
      write(format_child(wanted, is_field, prefix));
    }
  }

  void write_children(const YamlData& current, const YamlData& wanted, LineSpan span) {
    const std::vector<YamlData>& old = current.children;
    const auto span_of = [&](size_t index) {
      return LineSpan{line_of(old[index]), index + 1 < old.size() ? line_of(old[index + 1]) : span.end};
    };
    std::multimap<std::string, size_t> unwritten;
    for (size_t index = 0; index < old.size(); ++index) {
      unwritten.emplace(identity_in(current, old[index]), index);
    }
    const std::string first_prefix = prefix_at(line_of(old.front()));
    const std::string prefix = current.is_mapping() ? replace_all(first_prefix, "-", " ") : first_prefix;
    copy({span.begin, line_of(old.front())});
    size_t next = 0;
    // The comments between children stay, even if the child above them goes.
    const auto pass_children = [&](size_t end) {
      for (; next < end; ++next) {
        copy({without_trailing_comments(span_of(next)).end, span_of(next).end});
      }
    };
    for (const YamlData& child : wanted.children) {
      const std::string identity = identity_in(wanted, child);
      const auto found = unwritten.lower_bound(identity);
      if (found == unwritten.end() || found->first != identity || found->second < next) {
        write(format_child(child, wanted.is_mapping(), prefix));
        continue;
      }
      pass_children(unwritten.extract(found).mapped());
      write_child(old[next], child, wanted.is_mapping(), without_trailing_comments(span_of(next)));
      pass_children(next + 1);
    }
    pass_children(old.size());
  }

  const std::vector<TextLine>& m_lines;
  std::vector<TextLine> m_out;
};

}  // namespace

std::string_view yaml_comment(std::string_view line) {
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char previous = i == 0 ? ' ' : line[i - 1];
    if (quote == '"' && line[i] == '\\') {
      ++i;
    } else if (quote != 0) {
      quote = line[i] == quote ? '\0' : quote;
    } else if ((line[i] == '"' || line[i] == '\'') && contains(" [{,:", {&previous, 1})) {
      quote = line[i];
    } else if (line[i] == '#' && is_blank(previous)) {
      return trim(line.substr(i));
    }
  }
  return {};
}

std::string format_yaml(const YamlData& root) {
  std::string text;
  for (const YamlData& field : root.children) {
    text += format_child(field, true, "");
  }
  return text;
}

void edit_yaml(TextFile& file, const YamlData& current, const YamlData& wanted) {
  const std::vector<TextLine> original = file.lines();
  file.set_lines(YamlEditor(original).edit(current, wanted));
  Diagnostics ignored;
  if (const auto written = read_yaml_data({"", file.text()}, ignored);
      !written || !same_content(&*written, &wanted)) {
    file.set_lines(YamlEditor(original).rewrite(wanted));
  }
}

}  // namespace proctor
