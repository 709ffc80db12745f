#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "catalog/yaml_tree.hpp"

namespace proctor {

// A view of a YAML node that checks types. If a value has the wrong type, a getter reports an error with the
// line and key, and returns nothing. The caller can then go on and find the file's other errors.
class YamlValue {
 public:
  YamlValue(const YamlDocument& document, const Source& source, Diagnostics& diagnostics);

  const YamlNode& node() const { return *m_node; }
  bool is(YamlNode::Kind kind) const { return m_node->kind == kind; }
  // The value's key. For an item of a sequence, this is the sequence's key.
  const std::string& key() const { return m_key; }
  Location where() const { return m_source->at(m_line); }
  void error(const std::string& message) const;

  // Reports each key that is not one of `keys`. Returns false only if this is neither a mapping nor empty.
  bool has_only(std::initializer_list<std::string_view> keys) const;
  std::optional<YamlValue> find(std::string_view key) const;
  std::optional<YamlValue> require(std::string_view key) const;
  // An empty value has no fields and no items.
  std::vector<YamlValue> fields() const;
  std::vector<YamlValue> items() const;
  // A single value counts as a sequence of one.
  std::vector<YamlValue> one_or_more() const;

  std::optional<std::string> text() const;  // not empty
  std::vector<std::string> texts() const;
  // Accepts a sequence of words, or one text that is split by the shell's quoting rules.
  std::vector<std::string> words() const;
  // Like `words`, but also reports what only a shell would act on.
  std::vector<std::string> command() const;
  // A mapping whose values are single words, which may be empty.
  std::map<std::string, std::string> pairs() const;
  std::optional<bool> boolean() const;
  std::optional<int> integer(int minimum, int maximum) const;
  std::optional<double> number() const;
  std::optional<Seconds> seconds() const;  // above zero

  // Reports a `version` other than 1.
  void check_version() const;

 private:
  YamlValue child(const YamlNode& node, std::string key, int line) const;
  void expected(std::string_view what) const;
  void check_not_cut() const;

  const YamlNode* m_node;
  const Source* m_source;
  Diagnostics* m_diagnostics;
  std::string m_key;
  int m_line;
};

// Overwrites `target` when `value` holds something.
template <typename Target, typename T>
void assign(Target& target, std::optional<T> value) {
  if (value) {
    target = std::move(*value);
  }
}

}  // namespace proctor
