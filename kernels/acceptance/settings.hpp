// The environment variables of node acceptance. Each function throws std::runtime_error for a value that is
// not valid.
#pragma once

#include "acceptance/report/paths.hpp"
#include "runtime/stopwatch.hpp"

namespace kernels::acceptance {

// PROCTOR_EXPECT_NVLINK.
ExpectNvlink expected_nvlink();
// PROCTOR_GEMM_S: how long the GEMM runs in each format.
Seconds gemm_time();

}  // namespace kernels::acceptance
