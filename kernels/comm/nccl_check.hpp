#pragma once

#include <nccl.h>

#include <stdexcept>
#include <string>

namespace kernels {

// ncclInProgress is not an error: NCCL is used in non-blocking mode, and Communicator waits for each call.
inline void check(ncclResult_t result, const char* call) {
  if (result != ncclSuccess && result != ncclInProgress) {
    throw std::runtime_error(std::string(call) + " failed: " + ncclGetErrorString(result) + " (" +
                             ncclGetLastError(nullptr) + ")");
  }
}

}  // namespace kernels
