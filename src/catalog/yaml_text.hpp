#pragma once

#include <string>
#include <string_view>

namespace proctor {

// A YAML scalar that reads back as this text, also inside `[]` and `{}`. It is quoted only where it must be.
std::string yaml_scalar(std::string_view text);

}  // namespace proctor
