#pragma once

// Decides which `resources` rule counts for a test or a case, and what that gives it in its stage.

#include <string>
#include <string_view>
#include <vector>

#include "catalog/resources.hpp"

namespace proctor {

struct Runner;
struct StageDefinition;

// What only a listing says about a case.
struct CaseTraits {
  std::string id;
  std::vector<std::string> markers;
  std::vector<std::string> gpu_resources;  // the type of each GPU that its RESOURCE_GROUPS ask for
};

// True if the pattern matches the id, or the file or function of a pytest id.
bool names_test(const std::string& pattern, std::string_view id);
// False for a step, a stage without GPUs, and a stage of several nodes.
bool takes_resource_rules(const StageDefinition& stage);
// True if the rule may count for the entry, or for one of its cases.
bool may_match(const ResourceRule& rule, const StageDefinition& stage, const std::string& entry,
               const Runner& runner, bool is_split);
// The rules that may count for the entry's cases, in their order. A `test` that matches the entry itself is
// cleared. If the last rule then has no condition left, it counts for every case that no other one matches.
std::vector<ResourceRule> rules_for_entry(const std::vector<ResourceRule>& rules,
                                          const StageDefinition& stage, const std::string& entry,
                                          const Runner& runner, bool is_split);
bool is_unconditional(const ResourceRule& rule);
bool matches(const ResourceRule& rule, const CaseTraits& traits);

// The demand as it counts in the stage. `gpus` is set only if that is fewer than the stage has, and
// `memory_mib` only if the test gets one GPU.
GpuDemand demand_in(const StageDefinition& stage, GpuDemand demand);
// The least that serves both of two demands that `demand_in` has returned.
GpuDemand covering(const GpuDemand& a, const GpuDemand& b);

}  // namespace proctor
