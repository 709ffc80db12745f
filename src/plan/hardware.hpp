#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/inventory.hpp"
#include "catalog/stage.hpp"

namespace proctor {

bool is_mig_instance(const Gpu& gpu);
// Returns how many of these GPUs one test can use together. MIG instances cannot work together.
int usable_together(const std::vector<Gpu>& gpus);

// True if the stage needs GPUs and can use this one.
bool suits(const Gpu& gpu, const StageDefinition& stage);

// Says why this machine, with these GPUs, cannot run the stage. Returns nothing if it can.
std::optional<std::string> shortfall(const StageDefinition& stage, const std::vector<Gpu>& gpus);

// Returns text such as "8 x GB200 on 2 nodes", "1 x any GPU" or "CPU".
std::string describe_hardware(const std::string& gpu, int gpus, int nodes);

}  // namespace proctor
