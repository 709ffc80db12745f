#pragma once

#include <string>

namespace kernels::testing {

// Times each memory-bound kernel on the current device, and then a device-to-device copy that moves the same
// number of bytes, and reports both speeds. Returns a description of the wrong results, or an empty string.
std::string measure_kernel_bandwidth();

}  // namespace kernels::testing
