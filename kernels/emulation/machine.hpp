// The state of the emulated node, which the emulated CUDA runtime, NCCL and cuBLASLt share.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <mutex>

namespace kernels::emulation {

// Tries to complete one item of a stream. It returns false if the item is still waiting, which blocks the
// later items.
using StreamWork = std::function<bool()>;

// Records `error` as the calling thread's last error, and returns it.
cudaError_t fail(cudaError_t error);
bool exists(int device);
int current_device();
// Waits for the device's stream, and returns the device's sticky error.
cudaError_t drain(int device);
// Returns every device to its state at the start of the process, apart from its allocations.
void reset_devices();

// Hold this lock to call the functions below. It is also held while stream work runs.
[[nodiscard]] std::unique_lock<std::mutex> lock_machine();

// Queued work runs only when the host queries or waits for some stream, so that a missing synchronisation
// causes a failure.
void enqueue(int device, StreamWork work);

// Each device has a modelled clock, in seconds, which only its work advances: by 10 microseconds for the work
// above, and by `seconds` for this work, which never waits.
void enqueue_timed(int device, double seconds, std::function<void()> work);
double clock_of(int device);

// Returns the number, from 1, of the asynchronous copy that the device is about to queue.
int count_copy(int device);
bool has_peer_access(int device, int peer);

// True if the range lies within one allocation of `device`. An empty range may be null.
bool device_owns(int device, const void* memory, std::size_t bytes);

}  // namespace kernels::emulation
