#pragma once

// Keeps two runs on one machine off the same GPU. Each GPU has a file in a folder that all users share.
// The kernel drops a lock when its holder dies, so nothing goes stale.

#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "catalog/inventory.hpp"

namespace proctor {

inline constexpr const char* k_gpu_locks_variable = "PROCTOR_GPU_LOCKS";

std::string gpu_lock_path(const Gpu& gpu);

// Nothing while another run has the GPU. It is ours until the descriptor is closed.
Result<std::optional<Descriptor>> try_lock_gpu(const std::string& path);

// Held by the agent, so that the GPU stays taken until the tests of a killed run are gone too.
Descriptor mark_gpu_in_use(const std::string& path);

}  // namespace proctor
