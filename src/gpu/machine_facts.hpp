#pragma once

#include <map>
#include <string>

#include "catalog/inventory.hpp"

namespace proctor {

// Describes this machine under the names that TensorRT-LLM's lists use. The GPU facts describe the first GPU.
std::map<std::string, std::string> machine_facts(const std::vector<Gpu>& gpus);

// The number of cores that this process may use.
size_t usable_cores();

}  // namespace proctor
