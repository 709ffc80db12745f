#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "catalog/inventory.hpp"

namespace proctor {

// Returns the GPUs that `file` declares or, without a file, those that nvidia-smi finds. An inherited
// CUDA_VISIBLE_DEVICES narrows both. If nvidia-smi is missing, there is a warning only with `gpus_expected`.
Inventory load_inventory(const std::optional<std::string>& file, const GpuTypes& types, bool gpus_expected,
                         Diagnostics& diagnostics);

// Replaces the catalog's stages with one stage that runs `list` on all of these GPUs. This machine's facts
// select the list's blocks. It is an error if a block depends on a fact that is not known, or that differs
// between the GPUs. Returns false after an error. The list must exist.
bool make_machine_stage(Catalog& catalog, const std::string& list, const Inventory& inventory,
                        Diagnostics& diagnostics);

}  // namespace proctor
