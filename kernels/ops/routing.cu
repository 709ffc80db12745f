#include "device/launch.cuh"
#include "device/vec4.cuh"
#include "ops/routing.hpp"

namespace kernels {
namespace {

__global__ void gather_kernel(const float* rows, const std::uint32_t* sources, Shape shape, float* output) {
  const std::size_t width = shape.columns;
  for (std::size_t row = first_item(Per::Warp); row < shape.rows; row += item_stride(Per::Warp)) {
    const float* source = rows + sources[row] * width;
    for_each_loaded(
        lane() * k_vec4_size, width, k_warp_lanes * k_vec4_size,
        [&](std::size_t at) { return load_vec4(source, at, width); },
        [&](std::size_t at, float4 values) { store_vec4(output + row * width, at, width, values); });
  }
}

__global__ void combine_kernel(const float* rows, const std::uint32_t* sources, const float* weights,
                               std::size_t top_k, Shape shape, float* output) {
  const std::size_t width = shape.columns;
  for (std::size_t row = first_item(Per::Warp); row < shape.rows; row += item_stride(Per::Warp)) {
    for (std::size_t at = lane() * k_vec4_size; at < width; at += k_warp_lanes * k_vec4_size) {
      float4 sum{0, 0, 0, 0};
      for_each_loaded(
          row * top_k, (row + 1) * top_k, 1,
          [&](std::size_t choice) { return load_vec4(rows + sources[choice] * width, at, width); },
          [&](std::size_t choice, float4 values) { sum = add_scaled(sum, values, weights[choice]); });
      store_vec4(output + row * width, at, width, sum);
    }
  }
}

}  // namespace

void gather_rows(const float* rows, const std::uint32_t* sources, Shape output_shape, float* output) {
  launch(gather_kernel, output_shape.rows, Per::Warp, rows, sources, output_shape, output);
}

void combine_rows(const float* rows, const std::uint32_t* sources, const float* weights, std::size_t top_k,
                  Shape output_shape, float* output) {
  launch(combine_kernel, output_shape.rows, Per::Warp, rows, sources, weights, top_k, output_shape, output);
}

}  // namespace kernels
