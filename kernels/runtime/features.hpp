#pragma once

#include <optional>
#include <string>

namespace kernels {

// A number format that some GPUs have instructions for.
enum class Feature { Fp8, Nvfp4 };

// Returns why `architecture` (90 for sm_90) has no instructions for `feature`, or nothing if it has them.
// Every architecture after the first that had them is taken to have them, so that a new chip is tested, not
// skipped.
std::optional<std::string> why_unsupported(Feature feature, int architecture);

}  // namespace kernels
