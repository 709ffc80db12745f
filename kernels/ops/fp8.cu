#include <cfloat>

#include "device/matvec.cuh"
#include "device/minifloat.cuh"
#include "device/reduce.cuh"
#include "device/vec4.cuh"
#include "ops/fp8.hpp"

namespace kernels {
namespace {

static_assert(k_fp8_block == k_warp_lanes * k_vec4_size, "a warp covers one block with one load per lane");

__global__ void fp8_quantise_kernel(const float* input, Shape shape, std::size_t row_blocks,
                                    std::uint8_t* codes, float* scales) {
  const auto row_of = [&](std::size_t block) { return shape.rows == 1 ? 0 : block / row_blocks; };
  const auto column_of = [&](std::size_t block) {
    return (block - row_of(block) * row_blocks) * k_fp8_block + lane() * k_vec4_size;
  };
  const auto load = [&](std::size_t block) {
    return load_vec4(input + row_of(block) * shape.columns, column_of(block), shape.columns);
  };
  const auto quantise = [&](std::size_t block, float4 values) {
    const float scale = fmaxf(warp_reduce(largest_magnitude(values), Max{}) / k_e4m3_max, FLT_MIN);
    store_vec4(codes + row_of(block) * shape.columns, column_of(block), shape.columns,
               to_e4m3(values, scale));
    if (lane() == 0) {
      scales[block] = scale;
    }
  };
  for_each_loaded(first_item(Per::Warp), shape.rows * row_blocks, item_stride(Per::Warp), load, quantise);
}

struct ScaledFp8Codes {
  uchar4 codes;
  float scale;
};

__global__ void fp8_matvec_kernel(const std::uint8_t* codes, const float* scales, Shape shape,
                                  std::size_t row_blocks, const float* vector, float* output) {
  const auto load = [&](std::size_t row, std::size_t column) {
    return ScaledFp8Codes{load_vec4(codes + row * shape.columns, column, shape.columns),
                          scales[row * row_blocks + column / k_fp8_block]};
  };
  const auto multiply = [](ScaledFp8Codes loaded, float4 four) {
    return loaded.scale * dot(from_e4m3(loaded.codes), four);
  };
  multiply_rows(shape, vector, load, multiply, [&](std::size_t row, float sum) { output[row] = sum; });
}

}  // namespace

void quantise_fp8(const float* input, const Fp8Matrix& output) {
  const Shape shape = output.shape.flattened_for(k_fp8_block);
  const std::size_t row_blocks = shape.blocks_per_row(k_fp8_block);
  launch(fp8_quantise_kernel, shape.rows * row_blocks, Per::Warp, input, shape, row_blocks, output.codes,
         output.scales);
}

void matvec_fp8(const Fp8Matrix& matrix, const float* vector, float* output) {
  launch(fp8_matvec_kernel, row_groups(matrix.shape), Per::Warp, matrix.codes, matrix.scales, matrix.shape,
         matrix.shape.blocks_per_row(k_fp8_block), vector, output);
}

}  // namespace kernels
