// Takes the place of matmul.cpp if the toolkit has no cuBLASLt.
#include "acceptance/cuda/matmul.hpp"
#include "acceptance/unavailable.hpp"

namespace kernels::acceptance {

std::string cublaslt_version() {
  return "missing";
}

std::function<void()> prepare_matmul(const GemmProblem& /*problem*/, const DeviceMemory& /*output*/) {
  throw Unavailable("the suite was built without cuBLASLt; install the toolkit's cuBLAS and build again");
}

}  // namespace kernels::acceptance
