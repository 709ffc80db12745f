#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/source.hpp"

namespace proctor {

struct YamlNode {
  enum class Kind { null, scalar, sequence, mapping };
  struct Field {
    std::string key;
    int line;
    const YamlNode* value;
  };

  Kind kind = Kind::null;
  int line = 0;
  std::string text;
  bool is_plain = false;   // true for a scalar without quotes
  std::string comment;     // the comment that ends an unquoted scalar, from its `#` on
  size_t second_line = 0;  // where in `text` an unquoted scalar's second line begins; 0 if it has none
  std::vector<const YamlNode*> items;
  std::vector<Field> fields;  // in file order, with `<<` merges applied

  const Field* find(std::string_view key) const;
};

// Owns the nodes. An alias points at its anchor's node, so nothing is expanded in memory.
struct YamlDocument {
  std::deque<YamlNode> nodes;
  const YamlNode* root = nullptr;
};

// Reports syntax errors, repeated keys, a second document, and files over the depth or size limits.
// An empty file has a null root.
std::optional<YamlDocument> parse_yaml(const Source& source, Diagnostics& diagnostics);

}  // namespace proctor
