// A matrix product on the tensor cores, through cuBLASLt.
#pragma once

#include <functional>
#include <string>

#include "acceptance/measure/gemm_problem.hpp"
#include "runtime/buffer.hpp"

namespace kernels::acceptance {

std::string cublaslt_version();

// Uploads the problem to the current device, and returns a function that queues one product into `output`.
// Throws Unavailable if the library has no algorithm for it.
std::function<void()> prepare_matmul(const GemmProblem& problem, const DeviceMemory& output);

}  // namespace kernels::acceptance
