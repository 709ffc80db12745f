#pragma once

#include "forge/forge_type.hpp"

namespace proctor {

const ForgeType& gitea_forge_type();

}  // namespace proctor
