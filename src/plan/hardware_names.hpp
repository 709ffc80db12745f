#pragma once

// Turns what a person types as hardware into the project's own names, for --gpu-type, --on and floors.

#include <string>
#include <vector>

#include "base/result.hpp"
#include "catalog/catalog.hpp"
#include "catalog/inventory.hpp"

namespace proctor {

// Returns the names of the hardware that a test of the stage runs on: the stage's own spelling (DGX_B200),
// its model (B200) and its architecture (sm100). If the stage takes any GPU, `device` gives the last two.
std::vector<std::string> hardware_names(const StageDefinition& stage, const GpuTypes& types,
                                        const Gpu* device = nullptr);

// True if the pattern matches one of these names, in any letter case. Only a pattern that starts with "sm"
// can match an architecture, so that *100 does not mean sm100.
bool names_hardware(const std::string& pattern, const std::vector<std::string>& names);

// True if `typed` is the stage's own spelling of its GPU type or its architecture, in any letter case, or a
// pattern for that spelling. As in TensorRT-LLM, H100 does not mean DGX_H100 here.
bool has_gpu_type(const StageDefinition& stage, const std::string& typed);

// Returns the spellings that the stages have for the same model as `typed`, such as DGX_B200 for B200.
std::vector<std::string> spellings_of_model(const Catalog& catalog, const std::string& typed);

// Returns the end of a message about a GPU type that no stage has. It never suggests another model in place
// of a known one.
std::string gpu_type_hint(const Catalog& catalog, const std::string& typed);

struct NamedHardware {
  // The waiver scopes that the name stands for, as the project spells them. Never empty.
  std::vector<std::string> scopes;
  // The stages' other spellings of the same model, which `scopes` do not cover.
  std::vector<std::string> same_model;
};

// `typed` is a GPU type as the stages spell it, a model, an architecture (sm90, sm_90a), CPU, a stage, a
// sharded stage without its number, or a pattern for types or stages. Letter case is ignored. A model that no
// stage spells that way stands for the spellings that they have, and also for itself if a stage takes any
// GPU. It is an error, with a suggestion, if no stage could run on that hardware.
Result<NamedHardware> resolve_hardware(const Catalog& catalog, const std::string& typed);

}  // namespace proctor
