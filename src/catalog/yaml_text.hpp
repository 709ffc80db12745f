#pragma once

#include <string>
#include <string_view>

namespace proctor {

struct YamlNode;

// Returns a YAML scalar that parses back to this text, even inside `[]` or `{}`. It is quoted only if
// necessary.
std::string yaml_scalar(std::string_view text);

// A scalar without quotes becomes a number or a boolean if JSON spells one that way. A whole number with a
// leading zero is octal, as Kubernetes reads the modes of files.
std::string yaml_as_json(const YamlNode& node);

}  // namespace proctor
