#include "trtllm/yaml_data.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "catalog/yaml_text.hpp"

namespace proctor {
namespace {

YamlData data_of_node(const YamlNode& node, const Location& where) {
  YamlData data{.kind = node.kind, .text = node.text, .where = where};
  for (const YamlNode* item : node.items) {
    data.children.push_back(data_of_node(*item, {where.file, item->line}));
  }
  for (const YamlNode::Field& field : node.fields) {
    data.children.push_back(data_of_node(*field.value, {where.file, field.line}));
    data.children.back().key = field.key;
  }
  return data;
}

}  // namespace

const YamlData* YamlData::find(std::string_view field) const {
  const auto found = std::ranges::find(children, field, &YamlData::key);
  return found == children.end() ? nullptr : &*found;
}

void YamlData::set(YamlData field) {
  kind = YamlNode::Kind::mapping;
  const auto found = std::ranges::find(children, field.key, &YamlData::key);
  (found == children.end() ? children.emplace_back() : *found) = std::move(field);
}

std::optional<YamlData> read_yaml_data(const Source& source, Diagnostics& diagnostics) {
  const size_t earlier_errors = diagnostics.error_count();
  const auto document = parse_yaml(source, diagnostics);
  if (!document || diagnostics.error_count() > earlier_errors) {
    return std::nullopt;
  }
  YamlData data = document->root == nullptr ? YamlData{} : data_of_node(*document->root, source.at(1));
  if (data.kind != YamlNode::Kind::null && !data.is_mapping()) {
    diagnostics.error(source.at(1), "the file must hold keys and their values");
    return std::nullopt;
  }
  data.kind = YamlNode::Kind::mapping;
  return data;
}

bool same_content(const YamlData* a, const YamlData* b) {
  if (a == nullptr || b == nullptr) {
    return a == b;
  }
  if (a->kind != b->kind || a->children.size() != b->children.size()) {
    return false;
  }
  for (size_t i = 0; i < a->children.size(); ++i) {
    const YamlData& child = a->children[i];
    if (!same_content(&child, child.key == b->children[i].key ? &b->children[i] : b->find(child.key))) {
      return false;
    }
  }
  return a->kind != YamlNode::Kind::scalar || a->text == b->text;
}

std::string identity_in(const YamlData& parent, const YamlData& child) {
  if (parent.is_mapping()) {
    return child.key;
  }
  if (const YamlData* name = child.find("name")) {
    return name->text;
  }
  const YamlData* match = child.find("match");
  const YamlData* stages = child.find("stages");
  return match == nullptr ? flow_text(child)
                          : flow_text(*match) + (stages == nullptr ? "" : " on " + flow_text(*stages));
}

std::string flow_text(const YamlData& data) {
  if (!data.is_mapping() && !data.is_sequence()) {
    return data.kind == YamlNode::Kind::null ? "null" : yaml_scalar(data.text);
  }
  std::vector<std::string> parts;
  parts.reserve(data.children.size());
  for (const YamlData& child : data.children) {
    parts.push_back((data.is_mapping() ? yaml_scalar(child.key) + ": " : "") + flow_text(child));
  }
  return data.is_mapping() ? "{" + join(parts, ", ") + "}" : "[" + join(parts, ", ") + "]";
}

}  // namespace proctor
