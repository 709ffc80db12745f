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

// True unless --gpu-type or --test-backend would leave the stage out.
bool passes_filters(const StageDefinition& stage, const SelectionFlags& flags);
bool is_excluded_stage(const Catalog& catalog, const Stage& stage, const SelectionFlags& flags);
// True if a pattern matches the stage's name, with or without its shard number.
bool matches_stage(const Catalog& catalog, const Stage& stage, const std::vector<std::string>& patterns);
// Returns the flag that would add the stage to what these flags select, such as "--post-merge".
std::string flag_that_selects(const StageDefinition& stage, const SelectionFlags& flags);

// Reports each item of --gpu-type that no stage has. Returns the others.
std::vector<std::string> checked_gpu_types(const Catalog& catalog, const std::vector<std::string>& values,
                                           Diagnostics& diagnostics);

}  // namespace proctor
