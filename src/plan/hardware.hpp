#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/inventory.hpp"
#include "catalog/stage.hpp"

namespace proctor {

struct Catalog;
struct PlannedTest;

// The bounds of the memory that nvidia-smi reports for a GPU type, over its models and ECC settings.
struct MemoryRange {
  int least_mib = 0;
  int most_mib = 0;
};

// Returns nothing for a type that is not built in, or whose memory is not known.
std::optional<MemoryRange> memory_of_type(std::string_view type_name);

bool is_mig_instance(const Gpu& gpu);
// Returns how many of these GPUs one test can use together. MIG instances cannot work together.
int usable_together(const std::vector<Gpu>& gpus);

// True if the stage needs GPUs and can use this one.
bool suits(const Gpu& gpu, const StageDefinition& stage);

// Says why this machine, with these GPUs, cannot run the stage. Returns nothing if it can.
std::optional<std::string> shortfall(const StageDefinition& stage, const std::vector<Gpu>& gpus);

// The `resources` rules that may count for the test's cases, as `rules_for_entry` returns them. A test that
// was named inside an entry has the rules of that entry.
std::vector<ResourceRule> resource_rules_of(const Catalog& catalog, const StageDefinition& stage,
                                            const PlannedTest& test);

// Returns text such as "8 x GB200 on 2 nodes", "1 x any GPU" or "CPU".
std::string describe_hardware(const std::string& gpu, int gpus, int nodes);

}  // namespace proctor
