#pragma once

#include <optional>
#include <string_view>

namespace proctor {

// Where JSON text passes 64 levels of nesting, if it does. Ask before parsing: the JSON library spends dozens
// of bytes on each bracket, and copies and prints values by recursion.
std::optional<size_t> where_json_is_too_deep(std::string_view text);

}  // namespace proctor
