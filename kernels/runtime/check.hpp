#pragma once

#include <cuda_runtime.h>

namespace kernels {

// Throws std::runtime_error naming `call` and the CUDA error.
void check(cudaError_t result, const char* call);

}  // namespace kernels
