#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace proctor {

struct LockOptions {
  bool shared = false;
  bool wait = false;
  // The permissions with which a missing file is created. Without them, the file or folder must exist.
  std::optional<mode_t> create;
};

// Locks a file or folder against other processes for as long as the returned descriptor is open. The kernel
// releases the lock when the process dies. The error's kind is `conflict` if another process holds the lock.
Result<Descriptor> lock_file(const std::string& path, const LockOptions& options);

}  // namespace proctor
