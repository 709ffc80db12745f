#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

enum class Case { sensitive, ignored };

// Whole-text match in which `*` stands for any text and nothing else is special.
bool wildcard_match(std::string_view pattern, std::string_view text, Case mode = Case::sensitive);
bool any_wildcard_matches(const std::vector<std::string>& patterns, std::string_view text,
                          Case mode = Case::sensitive);

}  // namespace proctor
