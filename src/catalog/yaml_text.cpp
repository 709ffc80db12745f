#include "catalog/yaml_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "catalog/yaml_tree.hpp"

namespace proctor {
namespace {

Json scalar_as_json(const YamlNode& node) {
  constexpr size_t k_longest_mode = 5;
  constexpr int k_octal = 8;
  const std::string& text = node.text;
  if (!node.is_plain) {
    return text;
  }
  if (text.starts_with('0') && text.size() <= k_longest_mode &&
      text.find_first_not_of("01234567") == std::string::npos) {
    return std::stoi(text, nullptr, k_octal);
  }
  auto parsed = parse_json(lower(text));
  return parsed && (parsed->is_number() || parsed->is_boolean()) ? std::move(*parsed) : Json(text);
}

Json node_as_json(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::scalar) {
    return scalar_as_json(node);
  }
  Json json = node.kind == YamlNode::Kind::mapping    ? Json::object()
              : node.kind == YamlNode::Kind::sequence ? Json::array()
                                                      : Json();
  for (const YamlNode* item : node.items) {
    json.push_back(node_as_json(*item));
  }
  for (const YamlNode::Field& field : node.fields) {
    json[field.key] = node_as_json(*field.value);
  }
  return json;
}

}  // namespace

std::string yaml_as_json(const YamlNode& node) {
  return dump(node_as_json(node));
}

std::string yaml_scalar(std::string_view text) {
  const auto plain = [](char c) { return is_alphanumeric(c) || contains("_-+./", {&c, 1}); };
  if (!text.empty() && text.front() != '-' && lower(text) != "null" && std::ranges::all_of(text, plain)) {
    return std::string(text);
  }
  std::string quoted = "\"";
  for (const char c : text) {
    quoted += c == '"' || c == '\\'                 ? std::string{'\\', c}
              : static_cast<unsigned char>(c) < ' ' ? fmt::format("\\x{:02x}", static_cast<int>(c))
                                                    : std::string{c};
  }
  return quoted + '"';
}

}  // namespace proctor
