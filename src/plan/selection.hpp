#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "plan/selection_flags.hpp"

namespace proctor {

// Why a stage is selected.
struct Choice {
  std::string reason;
  bool asked = false;  // a flag asked for the stage, so no change rule may remove it
  bool named = false;  // a flag gave its name without a wildcard
};

struct Selection {
  std::vector<std::optional<Choice>> choices;  // for each of the catalog's stages
  std::vector<std::string> notes;              // what the change rules left out
};

// Applies the stage flags and change rules, in the same order as TensorRT-LLM's pipeline. `make_plan` applies
// `needs`, --test and --here afterwards. If `changed_paths` is empty, no change rule applies.
Selection select_stages(const Catalog& catalog, const SelectionFlags& flags,
                        const std::vector<std::string>& changed_paths, Diagnostics& diagnostics);

}  // namespace proctor
