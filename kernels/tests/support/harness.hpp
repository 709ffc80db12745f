// How a test talks to Proctor: the GPUs it was granted, skipping, and metrics.
#pragma once

#include <string>

#include "runtime/device.hpp"
#include "runtime/features.hpp"

namespace kernels::testing {

// Prints the reason and ends the process with status 77.
[[noreturn]] void skip(const std::string& reason);

// Throws on a stage with GPUs, which should have provided what is missing; run by hand, skips.
[[noreturn]] void cannot_run(const std::string& reason);

// The number of usable devices, at least `least`. Throws the CUDA error if granted GPUs cannot be reached,
// and if the emulation finds itself on a stage with GPUs.
int require_devices(int least);

// Opens every device of this process, which must be at least two and no fewer than were granted.
int require_several_gpus();

// Selects a device and names it in the log.
void open_device(int device);

// Opens the first device, and skips if its architecture lacks `feature`.
void require_gpu();
void require_gpu(Feature feature);

// Prints a `proctor-metric:` line, except in emulation, whose speed means nothing.
void report_speed(const std::string& name, double value, const std::string& unit);
std::string metric_line(const std::string& name, double value, const std::string& unit);

// True on a GPU, and in emulation with PROCTOR_EMULATED_FULL_SIZE set.
bool uses_full_sizes();

// `on_gpu`, or the far smaller value that the emulation can afford.
template <class T>
T sized(T on_gpu, T emulated) {
  return uses_full_sizes() ? on_gpu : emulated;
}

}  // namespace kernels::testing
