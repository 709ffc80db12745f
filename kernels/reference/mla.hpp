#pragma once

#include <vector>

#include "ops/mla.hpp"
#include "reference/expected.hpp"

namespace kernels::reference {

// What an FP8 cache gives back for `entries`.
std::vector<float> through_fp8(std::vector<float> entries, float scale);

// Attention for a whole sequence, in double precision and without pages. Where the kernel expands keys and
// values, this folds the projections into the query and the output and attends to the latents themselves.
std::vector<Expected> mla(const MlaShape& shape, const std::vector<float>& up_projection,
                          const std::vector<float>& entries, const std::vector<float>& queries);

}  // namespace kernels::reference
