#pragma once

#include <string>
#include <string_view>

#include "base/text_file.hpp"
#include "trtllm/yaml_data.hpp"

namespace proctor {

// Returns the comment that ends a line of YAML, from its `#` on.
std::string_view yaml_comment(std::string_view line);

// Writes a mapping as a file, with a line for each field of the first two levels and for each of their items.
std::string format_yaml(const YamlData& root);

// Makes a file, whose content is `current`, hold `wanted`. Only the lines of the values that differ are
// replaced, and their comments stay. If the file's style does not allow that, such as JSON or an anchor on
// such a line, it is written anew below its comments.
void edit_yaml(TextFile& file, const YamlData& current, const YamlData& wanted);

}  // namespace proctor
