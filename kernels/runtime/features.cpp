#include "runtime/features.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace kernels {
namespace {

struct Support {
  Feature feature;
  std::string name;
  std::vector<int> architectures;
};

// The architectures that support each feature. They are listed one by one, because a higher number does not
// imply a feature.
std::vector<Support> support_table() {
  return {
      {Feature::Fp8, "FP8", {89, 90, 100, 103, 120, 121}},
      {Feature::Nvfp4, "NVFP4", {100, 103, 120, 121}},
      {Feature::Fp8Mla, "MLA over an FP8 KV cache", {90, 100, 103, 120, 121}},
  };
}

}  // namespace

std::optional<std::string> why_unsupported(Feature feature, int architecture) {
  for (const auto& [listed, name, architectures] : support_table()) {
    if (listed != feature) {
      continue;
    }
    if (std::find(architectures.begin(), architectures.end(), architecture) != architectures.end()) {
      return std::nullopt;
    }
    std::string supported;
    for (const int each : architectures) {
      supported += (supported.empty() ? "sm_" : ", sm_") + std::to_string(each);
    }
    return name + " needs one of " + supported + "; this device is sm_" + std::to_string(architecture);
  }
  throw std::logic_error("a feature is missing from the table of architectures");
}

}  // namespace kernels
