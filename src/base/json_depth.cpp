#include "base/json_depth.hpp"

namespace proctor {

std::optional<size_t> where_json_is_too_deep(std::string_view text) {
  constexpr int k_most_levels = 64;
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      i += c == '\\' ? 1 : 0;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > k_most_levels) {
      return i;
    }
  }
  return std::nullopt;
}

}  // namespace proctor
