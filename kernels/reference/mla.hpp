#pragma once

#include <vector>

#include "ops/mla.hpp"
#include "reference/expected.hpp"

namespace kernels::reference {

// Returns `entries` as they read back from an FP8 cache.
std::vector<float> through_fp8(std::vector<float> entries, float scale);

// Computes attention for a whole sequence, in double precision and without pages. The kernel expands keys and
// values. This function instead folds the projections into the query and the output, and attends to the
// latents directly.
std::vector<Expected> mla(const MlaShape& shape, const std::vector<float>& up_projection,
                          const std::vector<float>& entries, const std::vector<float>& queries);

}  // namespace kernels::reference
