#pragma once

// What follows from the stages' `needs`.

#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "catalog/inventory.hpp"

namespace proctor {

// Returns the stages in file order, except that each comes after the stages that it needs.
std::vector<size_t> dependency_order(const Catalog& catalog);

using ReasonsByStage = std::vector<std::optional<std::string>>;

// Says for each of the catalog's stages why this machine cannot run it, or a stage that it needs.
ReasonsByStage reasons_not_here(const Catalog& catalog, const std::vector<Gpu>& gpus, bool any_gpu);

}  // namespace proctor
