#pragma once

#include <optional>
#include <string>

#include "catalog/source.hpp"

namespace proctor {

// Reads and decodes an input file. Errors are reported under `name`, and nothing is then returned.
std::optional<Source> read_source(const std::string& path, std::string name, Diagnostics& diagnostics);

}  // namespace proctor
