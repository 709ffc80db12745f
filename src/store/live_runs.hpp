#pragma once

// A run's controller locks one byte of a file in the store, and the kernel releases the lock when the
// controller dies. The file is not among the logs, so deleting those does not make a run look abandoned.

#include <sys/types.h>

#include <string>

#include "base/descriptor.hpp"
#include "record/ids.hpp"

namespace proctor {

// The run is alive for as long as the descriptor is open. Throws DatabaseError.
Descriptor lock_run(const std::string& store, RunId run, mode_t mode);
bool is_run_locked(const std::string& store, RunId run);

}  // namespace proctor
