#pragma once

// The form in which the forge's events wait in the store.

#include <optional>
#include <string>
#include <string_view>

#include "forge/events.hpp"

namespace proctor {

std::string encode(const ForgeEvent& event);
std::optional<ForgeEvent> decode_forge_event(std::string_view text);

}  // namespace proctor
