#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/inventory.hpp"
#include "catalog/stage.hpp"

namespace proctor {

bool suits(const Gpu& gpu, const StageDefinition& stage);

// Why one machine with these GPUs cannot run the stage; nothing when it can.
std::optional<std::string> shortfall(const StageDefinition& stage, const std::vector<Gpu>& gpus);

// "8 x GB200 on 2 nodes", "1 x any GPU", "CPU"
std::string describe_hardware(const std::string& gpu, int gpus, int nodes);

}  // namespace proctor
