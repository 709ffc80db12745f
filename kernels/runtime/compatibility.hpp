// Whether this build of the suite fits the machine's GPUs and driver.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace kernels {

// The build does not fit the GPU or the driver. This says nothing about the node's health.
class BuildMismatch : public std::runtime_error {
 public:
  explicit BuildMismatch(const std::string& reason)
      : std::runtime_error("the build does not fit this machine, which is no fault of the node: " + reason) {}
};

// Returns the architectures that the kernels were compiled for.
std::vector<int> built_architectures();

// Returns the architecture that the code which runs on the current device was compiled for. It is older than
// the device's if the build has nothing better. Throws BuildMismatch if no code can run there.
int code_architecture();

// Names the built architectures and the current device's, and says how to build for it.
std::string rebuild_advice();

}  // namespace kernels
