#include "catalog/yaml_value.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/shell_syntax.hpp"
#include "base/shell_words.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "catalog/comments.hpp"

namespace proctor {

using Kind = YamlNode::Kind;

YamlValue::YamlValue(const YamlDocument& document, const Source& source, Diagnostics& diagnostics)
    : m_node(document.root), m_source(&source), m_diagnostics(&diagnostics), m_line(document.root->line) {}

YamlValue YamlValue::child(const YamlNode& node, std::string key, int line) const {
  YamlValue value = *this;
  value.m_node = &node;
  value.m_key = std::move(key);
  value.m_line = line;
  return value;
}

void YamlValue::error(const std::string& message) const {
  m_diagnostics->error(where(), message);
}

void YamlValue::expected(std::string_view what) const {
  const std::string found = is(Kind::mapping)      ? "a mapping"
                            : is(Kind::sequence)   ? "a sequence"
                            : m_node->text.empty() ? "nothing"
                                                   : "'" + abridged(m_node->text, 60) + "'";
  error(fmt::format("{} takes {}, but has {}", m_key.empty() ? "the file" : "'" + m_key + "'", what, found));
}

bool YamlValue::has_only(std::initializer_list<std::string_view> keys) const {
  for (const YamlValue& field : fields()) {
    if (std::ranges::find(keys, field.key()) == keys.end()) {
      field.error(fmt::format("unknown key '{}'{}", field.key(),
                              suggestion(field.key(), std::vector<std::string>(keys.begin(), keys.end()))));
    }
  }
  return is(Kind::mapping) || is(Kind::null);
}

std::optional<YamlValue> YamlValue::find(std::string_view key) const {
  const YamlNode::Field* field = m_node->find(key);
  return field != nullptr ? std::optional(child(*field->value, field->key, field->line)) : std::nullopt;
}

std::optional<YamlValue> YamlValue::require(std::string_view key) const {
  auto value = find(key);
  if (!value) {
    error(fmt::format("the key '{}' is missing here; add it", key));
  }
  return value;
}

std::vector<YamlValue> YamlValue::fields() const {
  if (!is(Kind::mapping) && !is(Kind::null)) {
    expected("a mapping (key: value)");
  }
  std::vector<YamlValue> values;
  values.reserve(m_node->fields.size());
  for (const YamlNode::Field& field : m_node->fields) {
    values.push_back(child(*field.value, field.key, field.line));
  }
  return values;
}

std::vector<YamlValue> YamlValue::items() const {
  if (!is(Kind::sequence) && !is(Kind::null)) {
    expected("a sequence (lines that start with '- ')");
  }
  std::vector<YamlValue> values;
  values.reserve(m_node->items.size());
  for (const YamlNode* item : m_node->items) {
    values.push_back(child(*item, m_key, item->line));
  }
  return values;
}

std::vector<YamlValue> YamlValue::one_or_more() const {
  return is(Kind::sequence) ? items() : std::vector{*this};
}

std::optional<std::string> YamlValue::text() const {
  if (!is(Kind::scalar) || m_node->text.empty()) {
    expected("text");
    return std::nullopt;
  }
  return m_node->text;
}

std::vector<std::string> YamlValue::texts() const {
  std::vector<std::string> values;
  for (const YamlValue& item : one_or_more()) {
    if (auto value = item.text()) {
      values.push_back(std::move(*value));
    }
  }
  return values;
}

void YamlValue::check_not_cut() const {
  if (!is_spaced_comment(m_node->comment)) {
    error(
        fmt::format("YAML drops '{}' as a comment; if it belongs to the command, put the whole value in "
                    "quotes, and otherwise put a space after the '#'",
                    abridged(m_node->comment, 60)));
  }
}

std::vector<std::string> YamlValue::command() const {
  auto command = words();
  // A line of options may continue a command. Any other line is most likely meant as a second command.
  if (const size_t at = m_node->second_line; at > 0 && at < m_node->text.size() && m_node->text[at] != '-') {
    error(fmt::format(
        "YAML joins these lines into one command; for several commands write [sh, -ec, \"...\"] or a "
        "script, and for one long command write '{}: >'",
        m_key));
  }
  if (const auto checked =
          is(Kind::scalar) ? check_needs_no_shell(m_node->text) : check_needs_no_shell(command);
      !checked) {
    error(checked.error().message);
  }
  return command;
}

std::vector<std::string> YamlValue::words() const {
  std::vector<std::string> words;
  if (is(Kind::scalar)) {
    if (contains(trim(m_node->text), "\n")) {
      error(
          fmt::format("'{}' is one command, and no shell runs it; for several lines write [sh, -ec, "
                      "\"...\"], or a script",
                      m_key));
    }
    check_not_cut();
    auto split_up = split_words(m_node->text);
    if (!split_up) {
      error(split_up.error().message);
      return {};
    }
    words = std::move(*split_up);
  } else if (is(Kind::sequence)) {
    for (const YamlValue& item : items()) {
      if (!item.is(Kind::scalar)) {
        item.expected("words (quote one that holds ': ')");
      }
      item.check_not_cut();
      words.push_back(item.node().text);
    }
  }
  if (words.empty() || words.front().empty()) {
    expected("a command, such as [./build.sh, --fast]");
  }
  return words;
}

std::map<std::string, std::string> YamlValue::pairs() const {
  std::map<std::string, std::string> pairs;
  for (const YamlValue& field : fields()) {
    if (field.is(YamlNode::Kind::scalar)) {
      pairs[field.key()] = field.node().text;
    } else {
      field.error(fmt::format(R"('{}' takes one value; write "" for an empty one)", field.key()));
    }
  }
  return pairs;
}

std::optional<bool> YamlValue::boolean() const {
  const std::string word = lower(m_node->text);
  if (word == "true" || word == "yes" || word == "on") {
    return true;
  }
  if (word == "false" || word == "no" || word == "off") {
    return false;
  }
  expected("true or false");
  return std::nullopt;
}

std::optional<int> YamlValue::integer(int minimum, int maximum) const {
  const auto value = parse_integer(m_node->text);
  if (!value || *value < minimum || *value > maximum) {
    expected(fmt::format("a whole number from {} to {}", minimum, maximum));
    return std::nullopt;
  }
  return static_cast<int>(*value);
}

std::optional<double> YamlValue::number() const {
  const auto value = parse_number(m_node->text);
  if (!value) {
    expected("a number");
  }
  return value;
}

std::optional<Seconds> YamlValue::seconds() const {
  constexpr double k_year = 365.0 * 24 * 3600;
  const auto value = parse_number(m_node->text);
  if (!value || *value <= 0 || *value > k_year) {
    expected("a number of seconds above 0 and up to a year");
    return std::nullopt;
  }
  return Seconds(*value);
}

void YamlValue::check_version() const {
  if (const auto version = find("version"); version && parse_number(version->node().text) != 1) {
    version->expected("1, the only version that this release of Proctor reads");
  }
}

}  // namespace proctor
