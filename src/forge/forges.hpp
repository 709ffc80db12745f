#pragma once

// The factory that chooses a forge by its name.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "forge/forge_type.hpp"

namespace proctor {

// Returns null for an unknown name.
const ForgeType* find_forge_type(std::string_view name);
// The first name is the default.
std::vector<std::string> forge_names();
// Returns the address of the forge's web pages, without a final slash.
std::string forge_web_url(const ForgeConfig& config);
std::unique_ptr<Forge> make_forge(const ForgeConfig& config, const ForgeAccess& access);

}  // namespace proctor
