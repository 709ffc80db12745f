#pragma once

#include <string>
#include <string_view>

namespace proctor {

// Returns a YAML scalar that parses back to this text, even inside `[]` or `{}`. It is quoted only if
// necessary.
std::string yaml_scalar(std::string_view text);

}  // namespace proctor
