#include <cfloat>

#include "device/minifloat.cuh"
#include "device/reduce.cuh"
#include "device/vec4.cuh"
#include "ops/fp8.hpp"

namespace kernels {
namespace {

static_assert(k_fp8_block == k_warp_lanes * k_vec4_size, "a warp covers one block with one load per lane");

__global__ void quantise_kernel(const float* input, Shape shape, std::size_t row_blocks, std::uint8_t* codes,
                                float* scales) {
  const std::size_t blocks = shape.rows * row_blocks;
  for (std::size_t block = first_item(Per::Warp); block < blocks; block += item_stride(Per::Warp)) {
    const std::size_t row_start = block / row_blocks * shape.columns;
    const std::size_t column = block % row_blocks * k_fp8_block + lane() * k_vec4_size;
    const float4 values = load_vec4(input + row_start, column, shape.columns);
    const float scale = fmaxf(warp_reduce(largest_magnitude(values), Max{}) / k_e4m3_max, FLT_MIN);
    store_vec4(codes + row_start, column, shape.columns, to_e4m3(values, scale));
    if (lane() == 0) {
      scales[block] = scale;
    }
  }
}

__global__ void matvec_kernel(const std::uint8_t* codes, const float* scales, Shape shape,
                              std::size_t row_blocks, const float* vector, float* output) {
  for (std::size_t row = first_item(Per::Warp); row < shape.rows; row += item_stride(Per::Warp)) {
    float sum = 0;
    for (std::size_t column = lane() * k_vec4_size; column < shape.columns; column += k_fp8_block) {
      const float4 weights = from_e4m3(load_vec4(codes + row * shape.columns, column, shape.columns));
      const float scale = scales[row * row_blocks + column / k_fp8_block];
      sum += scale * dot(weights, load_vec4(vector, column, shape.columns));
    }
    sum = warp_reduce(sum, Sum{});
    if (lane() == 0) {
      output[row] = sum;
    }
  }
}

}  // namespace

void quantise_fp8(const float* input, const Fp8Matrix& output) {
  const std::size_t row_blocks = output.shape.blocks_per_row(k_fp8_block);
  launch(quantise_kernel, output.shape.rows * row_blocks, Per::Warp, input, output.shape, row_blocks,
         output.codes, output.scales);
}

void matvec_fp8(const Fp8Matrix& matrix, const float* vector, float* output) {
  launch(matvec_kernel, matrix.shape.rows, Per::Warp, matrix.codes, matrix.scales, matrix.shape,
         matrix.shape.blocks_per_row(k_fp8_block), vector, output);
}

}  // namespace kernels
