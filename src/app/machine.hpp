#pragma once

#include <optional>
#include <string>

#include "catalog/catalog.hpp"
#include "catalog/inventory.hpp"

namespace proctor {

// The GPUs that a file declares, or else that nvidia-smi finds, within an inherited CUDA_VISIBLE_DEVICES.
// A missing nvidia-smi is worth a warning only when `gpus_expected`.
Inventory load_inventory(const std::optional<std::string>& file, const GpuTypes& types, bool gpus_expected,
                         Diagnostics& diagnostics);

// Replaces the catalog's stages by one that runs `list` on all of these GPUs, by this machine's facts.
void make_machine_stage(Catalog& catalog, const std::string& list, const std::vector<Gpu>& gpus,
                        Diagnostics& diagnostics);

}  // namespace proctor
