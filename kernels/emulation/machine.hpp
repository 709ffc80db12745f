// The emulated node, shared by the stand-ins for the CUDA runtime and for NCCL.
#pragma once

#include <cstddef>
#include <functional>
#include <mutex>

namespace kernels::emulation {

// Tries to finish one item of a stream; false means that it waits for something and blocks those behind it.
using StreamWork = std::function<bool()>;

// Hold this to call the functions below. Stream work runs with it held.
[[nodiscard]] std::unique_lock<std::mutex> lock_machine();

// Work runs only once the host asks after some stream, so a forgotten wait shows.
void enqueue(int device, StreamWork work);

// Whether the range lies within one allocation of `device`. An empty range may be null.
bool device_owns(int device, const void* memory, std::size_t bytes);

}  // namespace kernels::emulation
