// The checks of the current device's arithmetic. Each records its result in `gpu`.
#pragma once

#include "acceptance/measure/gemm_problem.hpp"
#include "acceptance/report/report.hpp"

namespace kernels::acceptance {

Speed speed_of(GemmFormat format);
bool has_tensor_cores_for(GemmFormat format, int architecture);

// Repeats the product for `time`, and compares every bit of every result with the reference. The speed is
// that of the second half, when the GPU is warm.
Faults sustain_gemm(Gpu& gpu, const GemmProblem& problem, Seconds time);

// Converts every e2m1 value, every tie and their neighbours with Blackwell's own instructions.
Faults check_e2m1(Gpu& gpu);

}  // namespace kernels::acceptance
