#pragma once

#include <string>

namespace kernels {

// The version of the library that was loaded, which may differ from that of the build. 22809 is 2.28.9.
int nccl_version();
std::string nccl_version_text(int version);

// Throws BuildMismatch if the library has no non-blocking communicators, which came with NCCL 2.14.
void require_supported_nccl();

}  // namespace kernels
