#pragma once

// Finds a GPU type's nodes by the label that NVIDIA's GPU Feature Discovery gives them.

#include <string>
#include <vector>

#include "catalog/gpu_types.hpp"

namespace proctor {

inline constexpr const char* k_gpu_product_label = "nvidia.com/gpu.product";

// Returns the known values of that label for whole GPUs of this type. A node with MIG instances or with
// shared GPUs has another value.
std::vector<std::string> gpu_products(const GpuType& type);

}  // namespace proctor
