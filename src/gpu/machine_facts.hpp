#pragma once

#include <map>
#include <string>

#include "catalog/inventory.hpp"

namespace proctor {

// The value of a fact that this machine does not have, or that could not be read.
inline constexpr const char* k_no_value = "na";

// Returns those facts about one GPU that are known.
std::map<std::string, std::string> device_facts(const Gpu& gpu);
// Describes this machine under the names that TensorRT-LLM's lists use. The GPU facts describe the first GPU.
std::map<std::string, std::string> machine_facts(const std::vector<Gpu>& gpus);

// The number of cores that this process may use.
size_t usable_cores();

}  // namespace proctor
