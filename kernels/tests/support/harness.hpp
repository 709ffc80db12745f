// The interface between a test and Proctor: granted GPUs, skipping, and metrics.
#pragma once

#include <string>

#include "runtime/compatibility.hpp"
#include "runtime/device.hpp"
#include "runtime/features.hpp"

namespace kernels::testing {

// Writes to the test's log at once.
void print_line(const std::string& line);

// Prints the reason and ends the process with status 77.
[[noreturn]] void skip(const std::string& reason);

// Prints the reason and ends the process with status 78. The test fails, but a preflight does not count
// against its node. The functions below call this if the build does not fit the driver or the device.
[[noreturn]] void exit_for(const BuildMismatch& mismatch);

// Reports that something the test needs is missing. On a stage with GPUs it throws, because the stage should
// have provided it. When the test is run by hand, it skips.
[[noreturn]] void cannot_run(const std::string& reason);

// Returns the number of usable devices, and calls `cannot_run` if there are fewer than `least`. Throws the
// CUDA error if granted GPUs cannot be opened. Also throws if the emulation runs on a stage with GPUs.
int require_devices(int least);

// Opens every visible device and returns their number. There must be at least `least`, and no fewer than were
// granted.
int require_all_gpus(int least);
// The same, for at least two.
int require_several_gpus();

// Selects a device and names it in the log.
void open_device(int device);

// Opens the first device.
void require_gpu();
// Also skips if it has no instructions for `feature`. If it has them, the build must use them.
void require_gpu(Feature feature);
// For kernels that convert e4m3, which run on every GPU. If the GPU has instructions for the conversion, the
// build must use them.
void require_gpu_for_e4m3();

// Prints a `proctor-metric:` line, except in emulation, where speed is meaningless.
void report_speed(const std::string& name, double value, const std::string& unit);
std::string metric_line(const std::string& name, double value, const std::string& unit);

// Returns the number in an environment variable, or `otherwise` if it is not set. Unless it is above 0 and at
// most `highest`, it throws std::runtime_error, which says what was `expected`.
double number_setting(const char* variable, double otherwise, double highest, const std::string& expected);

// True on a GPU, and in emulation with PROCTOR_EMULATED_FULL_SIZE set.
bool uses_full_sizes();

// Returns `on_gpu` if full sizes are used, and otherwise `emulated`, which is small enough for the emulation.
template <class T>
T test_size(T on_gpu, T emulated) {
  return uses_full_sizes() ? on_gpu : emulated;
}

}  // namespace kernels::testing
