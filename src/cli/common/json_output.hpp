#pragma once

// This header brings in the JSON library, which is slow to compile. Avoid including it in other headers.

#include <optional>
#include <string>

#include "base/json.hpp"
#include "catalog/waivers.hpp"

namespace proctor {

// Prints an object with the schema's number and these fields.
void print_json(const Json& fields);

// Returns null for an empty text.
Json text_json(const std::string& text);
Json marker_json(std::optional<Marker> marker);
Json waiver_json(const Waiver& waiver);

}  // namespace proctor
