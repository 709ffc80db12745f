#pragma once

#include <cuda_runtime.h>

namespace kernels {

// Throws std::runtime_error naming `call` and the CUDA error. If the error means that the build does not fit
// the GPU or the driver, it throws BuildMismatch.
void check(cudaError_t result, const char* call);

}  // namespace kernels
