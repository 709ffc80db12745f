#include "base/wildcard.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace proctor {

bool wildcard_match(std::string_view pattern, std::string_view text, Case mode) {
  if (mode == Case::ignored) {
    return wildcard_match(lower(pattern), lower(text));
  }
  size_t star = pattern.find('*');
  if (star == std::string_view::npos) {
    return pattern == text;
  }
  if (!text.starts_with(pattern.substr(0, star))) {
    return false;
  }
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  // Matching each piece between stars as far left as possible leaves the most text for the later pieces, so
  // no backtracking is needed.
  while ((star = pattern.find('*')) != std::string_view::npos) {
    const size_t at = text.find(pattern.substr(0, star));
    if (at == std::string_view::npos) {
      return false;
    }
    text.remove_prefix(at + star);
    pattern.remove_prefix(star + 1);
  }
  return text.ends_with(pattern);
}

bool any_wildcard_matches(const std::vector<std::string>& patterns, std::string_view text, Case mode) {
  return std::ranges::any_of(patterns,
                             [&](const std::string& pattern) { return wildcard_match(pattern, text, mode); });
}

}  // namespace proctor
