#pragma once

#include <string>

#include "acceptance/report/report.hpp"

namespace kernels::acceptance {

std::string loaded_nccl_version();

// Times and verifies all_reduce over all the report's GPUs, in FP32 and BF16, for each size. It adds the
// times, and a fault if a GPU receives a wrong sum.
void measure_all_reduce(Report& report);

}  // namespace kernels::acceptance
