#include "runtime/features.hpp"

namespace kernels {

std::optional<std::string> why_unsupported(Feature feature, int architecture) {
  const std::string name = feature == Feature::Fp8 ? "FP8" : "NVFP4";
  const int first = feature == Feature::Fp8 ? 89 : 100;
  if (architecture >= first) {
    return std::nullopt;
  }
  return name + " instructions need sm_" + std::to_string(first) + " or later; this device is sm_" +
         std::to_string(architecture);
}

}  // namespace kernels
