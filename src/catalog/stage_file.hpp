#pragma once

#include <vector>

#include "catalog/stage.hpp"

namespace proctor {

// Reads one stage file. `config` supplies the GPU types, and the defaults that each stage inherits.
std::vector<StageDefinition> parse_stages(const Source& source, const Config& config,
                                          Diagnostics& diagnostics);

}  // namespace proctor
