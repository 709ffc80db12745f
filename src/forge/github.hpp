#pragma once

#include <string>
#include <string_view>

#include "forge/forge_type.hpp"

namespace proctor {

const ForgeType& github_forge_type();

// Returns the address of the next page in a Link header, or an empty text on the last page.
std::string next_page(std::string_view link_header);

}  // namespace proctor
