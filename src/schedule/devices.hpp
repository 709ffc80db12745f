#pragma once

#include <bitset>

#include "catalog/inventory.hpp"

namespace proctor {

// A set of GPUs, by their places in the allocator's inventory.
using Devices = std::bitset<k_max_gpus>;

}  // namespace proctor
