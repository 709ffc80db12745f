#include "runtime/check.hpp"
#include "runtime/compatibility.hpp"
#include "runtime/device.hpp"

#ifdef KERNELS_EMULATED
#include "emulation/platform.hpp"
#endif

namespace kernels {
namespace {

// This is compiled like every other kernel, so the driver chooses the same architecture for it.
__global__ void probe_kernel() {}

}  // namespace

std::vector<int> built_architectures() {
#ifdef KERNELS_EMULATED
  return emulation::built_architectures();
#else
  std::vector<int> built{__CUDA_ARCH_LIST__};
  for (int& architecture : built) {
    architecture /= 10;  // nvcc writes sm_90 as 900
  }
  return built;
#endif
}

int code_architecture() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, probe_kernel), "cudaFuncGetAttributes");
  return attributes.ptxVersion;
}

std::string rebuild_advice() {
  std::string built;
  for (const int architecture : built_architectures()) {
    built += (built.empty() ? "sm_" : ", sm_") + std::to_string(architecture);
  }
  const std::string own = std::to_string(device_architecture());
  return "it was built for " + built + ", and the GPU is sm_" + own +
         "; build with -DPROCTOR_CUDA_ARCHITECTURES=" + own + " or =all";
}

}  // namespace kernels
