#pragma once

#include <string>
#include <string_view>

namespace proctor {

// An owner is the same with or without `@`, and in any letter case. This is what all its spellings share.
std::string normal_owner(std::string_view owner);
bool same_owner(std::string_view a, std::string_view b);

}  // namespace proctor
