#pragma once

// The content of a YAML file as a value, apart from how it is written.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/yaml_tree.hpp"

namespace proctor {

struct YamlData {
  YamlNode::Kind kind = YamlNode::Kind::null;
  std::string key;  // if this is a field of a mapping
  std::string text;
  std::vector<YamlData> children;
  Location where;
  std::string comment;  // written after an item of a sequence that is added to a file

  bool is_mapping() const { return kind == YamlNode::Kind::mapping; }
  bool is_sequence() const { return kind == YamlNode::Kind::sequence; }
  const YamlData* find(std::string_view field) const;
  // Replaces the field that has the same key, or else appends it.
  void set(YamlData field);
};

std::optional<YamlData> read_yaml_data(const Source& source, Diagnostics& diagnostics);

// Compares the content. The order of a mapping's fields does not count. Null stands for an absent value.
bool same_content(const YamlData* a, const YamlData* b);

// What tells a child from its siblings across versions of a file: a field's key, a stage's name, what a
// runner matches, or else the whole value.
std::string identity_in(const YamlData& parent, const YamlData& child);

// Writes the value on one line.
std::string flow_text(const YamlData& data);

}  // namespace proctor
