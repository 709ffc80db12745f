// The state of the emulated node, which the emulated CUDA runtime and the emulated NCCL share.
#pragma once

#include <cstddef>
#include <functional>
#include <mutex>

namespace kernels::emulation {

// Tries to complete one item of a stream. It returns false if the item is still waiting, which blocks the
// later items.
using StreamWork = std::function<bool()>;

// Hold this lock to call the functions below. It is also held while stream work runs.
[[nodiscard]] std::unique_lock<std::mutex> lock_machine();

// Queued work runs only when the host queries or waits for some stream, so that a missing synchronisation
// causes a failure.
void enqueue(int device, StreamWork work);

// True if the range lies within one allocation of `device`. An empty range may be null.
bool device_owns(int device, const void* memory, std::size_t bytes);

}  // namespace kernels::emulation
