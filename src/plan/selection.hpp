#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "plan/selection_flags.hpp"

namespace proctor {

struct Choice {
  std::string reason;
  bool asked = false;  // by a flag, so no change rule may remove it
  bool named = false;  // by its name, without a wildcard
};

struct Selection {
  std::vector<std::optional<Choice>> choices;  // for each of the catalog's stages
  std::vector<std::string> notes;              // what the change rules left out
};

// Applies the stage flags and change rules, in upstream's order. `needs`, --test and --here come later.
// No change rule fires when `changed_paths` is empty.
Selection select_stages(const Catalog& catalog, const SelectionFlags& flags,
                        const std::vector<std::string>& changed_paths, Diagnostics& diagnostics);

}  // namespace proctor
