#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

enum class Case { sensitive, ignored };

// True if the pattern matches the whole text. A `*` stands for any text, and no other character is special.
bool wildcard_match(std::string_view pattern, std::string_view text, Case mode = Case::sensitive);
bool any_wildcard_matches(const std::vector<std::string>& patterns, std::string_view text,
                          Case mode = Case::sensitive);

}  // namespace proctor
