// The operands of the GEMM check, and the reference's result.
//
// The operands are small multiples of a power of two, so that every partial sum is exact in the accumulator
// of any tensor core, in any order. The result therefore has one correct value for each bit. The vectors of
// each operand repeat with a prime period, which lets the host compute every element of a large product in
// about a second.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace kernels::acceptance {

enum class GemmFormat { Bf16, Fp8, Nvfp4 };

// A has `m` vectors and B has `n`, each of `k` elements. `m` is a multiple of 8, and `k` is a multiple of 64.
struct GemmShape {
  std::size_t m;
  std::size_t n;
  std::size_t k;
  std::size_t a_period;
  std::size_t b_period;
};

struct GemmOperand {
  std::vector<std::uint8_t> codes;  // one vector after another
  // Nothing for BF16, one float for FP8, and for NVFP4 an e4m3 code for every 16 elements, in tiles.
  std::vector<std::uint8_t> scales;
};

struct GemmProblem {
  GemmFormat format;
  GemmShape shape;
  GemmOperand a;
  GemmOperand b;
  // The first `b_period` columns of the column-major BF16 result, which then repeats.
  std::vector<std::uint64_t> expected;
};

GemmProblem make_gemm_problem(GemmFormat format, const GemmShape& shape);

// Where cuBLASLt looks for the scale of a vector's block. It keeps the scales in tiles of 128 vectors by 4
// blocks.
std::size_t tiled_scale_offset(std::size_t vector, std::size_t block, std::size_t blocks_per_vector);

}  // namespace kernels::acceptance
