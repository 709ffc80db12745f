#pragma once

#include <nccl.h>

#include <stdexcept>
#include <string>

namespace kernels {

// ncclInProgress is no error: the communicators are non-blocking, and Team waits for them.
inline void check(ncclResult_t result, const char* call) {
  if (result != ncclSuccess && result != ncclInProgress) {
    throw std::runtime_error(std::string(call) + " failed: " + ncclGetErrorString(result) + " (" +
                             ncclGetLastError(nullptr) + ")");
  }
}

}  // namespace kernels
