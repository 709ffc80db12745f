#pragma once

#include <optional>
#include <string>

namespace kernels {

enum class Feature { Fp8, Nvfp4, Fp8Mla };

// Why `feature` is not tested on `architecture` (90 for sm_90); nothing if it is.
std::optional<std::string> why_unsupported(Feature feature, int architecture);

}  // namespace kernels
