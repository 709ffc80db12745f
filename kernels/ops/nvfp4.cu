#include "device/matvec.cuh"
#include "device/minifloat.cuh"
#include "device/reduce.cuh"
#include "device/vec4.cuh"
#include "ops/nvfp4.hpp"

namespace kernels {
namespace {

// Four e2m1 codes, the first in the lowest bits.
using PackedVec4 = std::uint16_t;

constexpr std::size_t k_block_vecs = k_nvfp4_block / k_vec4_size;

__device__ PackedVec4 pack(float4 values, float scale) {
  if (scale == 0) {
    return 0;
  }
  return E2m1::encode(values.x / scale) | E2m1::encode(values.y / scale) << 4 |
         E2m1::encode(values.z / scale) << 8 | E2m1::encode(values.w / scale) << 12;
}

__device__ float4 unpack(PackedVec4 codes) {
  return {E2m1::decode(codes & 0xF), E2m1::decode(codes >> 4 & 0xF), E2m1::decode(codes >> 8 & 0xF),
          E2m1::decode(codes >> 12)};
}

// Each lane handles four elements, so four lanes share a block and a warp handles eight blocks. Those blocks
// may belong to different rows.
__global__ void nvfp4_quantise_kernel(const float* input, Shape shape, std::size_t row_vecs,
                                      float global_scale, PackedVec4* codes, std::uint8_t* scales) {
  const std::size_t vecs = shape.rows * row_vecs;
  const auto load = [&](std::size_t tile) {
    const std::size_t vec = tile * k_warp_lanes + lane();
    if (vec >= vecs) {
      return float4{0, 0, 0, 0};  // lanes past the end still take part in the shuffles
    }
    const std::size_t row = shape.rows == 1 ? 0 : vec / row_vecs;
    return load_vec4(input + row * shape.columns, (vec - row * row_vecs) * k_vec4_size, shape.columns);
  };
  const auto quantise = [&](std::size_t tile, float4 values) {
    const std::size_t vec = tile * k_warp_lanes + lane();
    const float peak = warp_reduce(largest_magnitude(values), Max{}, k_block_vecs);
    const std::uint8_t scale = to_e4m3(peak / (k_e2m1_max * global_scale));
    if (vec < vecs) {
      codes[vec] = pack(values, from_e4m3(scale) * global_scale);
      if (vec % k_block_vecs == 0) {
        scales[vec / k_block_vecs] = scale;
      }
    }
  };
  const std::size_t tiles = (vecs + k_warp_lanes - 1) / k_warp_lanes;
  for_each_loaded(first_item(Per::Warp), tiles, item_stride(Per::Warp), load, quantise);
}

struct ScaledNvfp4Codes {
  PackedVec4 codes;
  std::uint8_t scale;
};

__global__ void nvfp4_matvec_kernel(const PackedVec4* codes, const std::uint8_t* scales, Shape shape,
                                    std::size_t row_vecs, float global_scale, const float* vector,
                                    float* output) {
  const auto load = [&](std::size_t row, std::size_t column) {
    const std::size_t vec = row * row_vecs + column / k_vec4_size;
    return ScaledNvfp4Codes{codes[vec], scales[vec / k_block_vecs]};
  };
  const auto multiply = [](ScaledNvfp4Codes loaded, float4 four) {
    return from_e4m3(loaded.scale) * dot(unpack(loaded.codes), four);
  };
  multiply_rows(shape, vector, load, multiply,
                [&](std::size_t row, float sum) { output[row] = sum * global_scale; });
}

std::size_t vecs_per_row(Shape shape) {
  return shape.blocks_per_row(k_nvfp4_block) * k_block_vecs;
}

}  // namespace

void quantise_nvfp4(const float* input, const Nvfp4Matrix& output) {
  const Shape shape = output.shape.flattened_for(k_nvfp4_block);
  const std::size_t row_vecs = vecs_per_row(shape);
  launch(nvfp4_quantise_kernel, shape.rows * row_vecs, Per::Thread, input, shape, row_vecs,
         output.global_scale, reinterpret_cast<PackedVec4*>(output.codes), output.scales);
}

void matvec_nvfp4(const Nvfp4Matrix& matrix, const float* vector, float* output) {
  launch(nvfp4_matvec_kernel, row_groups(matrix.shape), Per::Warp,
         reinterpret_cast<const PackedVec4*>(matrix.codes), matrix.scales, matrix.shape,
         vecs_per_row(matrix.shape), matrix.global_scale, vector, output);
}

}  // namespace kernels
