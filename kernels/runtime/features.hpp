#pragma once

#include <optional>
#include <string>

namespace kernels {

enum class Feature { Fp8, Nvfp4, Fp8Mla };

// Returns why `feature` is not tested on `architecture` (90 for sm_90), or nothing if it is tested there.
std::optional<std::string> why_unsupported(Feature feature, int architecture);

}  // namespace kernels
