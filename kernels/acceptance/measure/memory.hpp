// The checks of memory, and of the copies to, within and between GPUs. Each records its figures, and returns
// a description of each wrong result. Every repeat of a timed copy is verified.
#pragma once

#include <cstddef>

#include "acceptance/report/report.hpp"

namespace kernels::acceptance {

// These three check the current device.
Faults check_memory_patterns(Gpu& gpu);
Faults measure_device_copy(Gpu& gpu);
// Binds the calling thread to the processors nearest to the GPU.
Faults measure_host_copies(Gpu& gpu);

// Copies `count` words along the pair. If the pair has peer access, a kernel on the receiving GPU then reads
// them from the other's memory, which unlike a copy cannot fall back to a path through the host.
Faults measure_pair(Pair& pair, std::size_t count);

}  // namespace kernels::acceptance
