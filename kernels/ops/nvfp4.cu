#include "device/minifloat.cuh"
#include "device/quad.cuh"
#include "device/reduce.cuh"
#include "ops/nvfp4.hpp"

namespace kernels {
namespace {

// Four e2m1 codes, the first in the lowest bits.
using PackedQuad = std::uint16_t;

constexpr std::size_t k_block_quads = k_nvfp4_block / k_quad;

__device__ PackedQuad pack(float4 values, float scale) {
  if (scale == 0) {
    return 0;
  }
  return E2m1::encode(values.x / scale) | E2m1::encode(values.y / scale) << 4 |
         E2m1::encode(values.z / scale) << 8 | E2m1::encode(values.w / scale) << 12;
}

__device__ float4 unpack(PackedQuad codes) {
  return {E2m1::decode(codes & 0xF), E2m1::decode(codes >> 4 & 0xF), E2m1::decode(codes >> 8 & 0xF),
          E2m1::decode(codes >> 12)};
}

// A lane takes a quad, so four lanes share a block and a warp takes eight blocks, of whichever rows.
__global__ void quantise_kernel(const float* input, Shape shape, std::size_t row_quads, float global_scale,
                                PackedQuad* codes, std::uint8_t* scales) {
  const std::size_t quads = shape.rows * row_quads;
  for (std::size_t tile = first_item(Per::Warp); tile * k_warp_lanes < quads;
       tile += item_stride(Per::Warp)) {
    const std::size_t quad = tile * k_warp_lanes + lane();
    float4 values{0, 0, 0, 0};  // lanes past the end still take part in the shuffles
    if (quad < quads) {
      values = load_quad(input + quad / row_quads * shape.columns, quad % row_quads * k_quad, shape.columns);
    }
    const float peak = warp_reduce(largest_magnitude(values), Max{}, k_block_quads);
    const std::uint8_t scale = to_e4m3(peak / (k_e2m1_max * global_scale));
    if (quad < quads) {
      codes[quad] = pack(values, from_e4m3(scale) * global_scale);
      if (quad % k_block_quads == 0) {
        scales[quad / k_block_quads] = scale;
      }
    }
  }
}

__global__ void matvec_kernel(const PackedQuad* codes, const std::uint8_t* scales, Shape shape,
                              std::size_t row_quads, float global_scale, const float* vector, float* output) {
  for (std::size_t row = first_item(Per::Warp); row < shape.rows; row += item_stride(Per::Warp)) {
    float sum = 0;
    for (std::size_t at = lane(); at < row_quads; at += k_warp_lanes) {
      const std::size_t quad = row * row_quads + at;
      sum += from_e4m3(scales[quad / k_block_quads]) *
             dot(unpack(codes[quad]), load_quad(vector, at * k_quad, shape.columns));
    }
    sum = warp_reduce(sum, Sum{});
    if (lane() == 0) {
      output[row] = sum * global_scale;
    }
  }
}

std::size_t quads_per_row(Shape shape) {
  return shape.blocks_per_row(k_nvfp4_block) * k_block_quads;
}

}  // namespace

void quantise_nvfp4(const float* input, const Nvfp4Matrix& output) {
  const std::size_t row_quads = quads_per_row(output.shape);
  launch(quantise_kernel, output.shape.rows * row_quads, Per::Thread, input, output.shape, row_quads,
         output.global_scale, reinterpret_cast<PackedQuad*>(output.codes), output.scales);
}

void matvec_nvfp4(const Nvfp4Matrix& matrix, const float* vector, float* output) {
  launch(matvec_kernel, matrix.shape.rows, Per::Warp, reinterpret_cast<const PackedQuad*>(matrix.codes),
         matrix.scales, matrix.shape, quads_per_row(matrix.shape), matrix.global_scale, vector, output);
}

}  // namespace kernels
