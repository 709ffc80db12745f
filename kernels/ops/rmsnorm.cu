#include "device/block_row.cuh"
#include "device/reduce.cuh"
#include "device/vec4.cuh"
#include "ops/rmsnorm.hpp"

namespace kernels {
namespace {

__global__ void __launch_bounds__(k_block_threads, k_resident_rows)
    rmsnorm_kernel(const float* input, const float* weight, Shape shape, float epsilon, float* output) {
  const std::size_t columns = shape.columns;
  for (std::size_t row = first_item(Per::Block); row < shape.rows; row += item_stride(Per::Block)) {
    const BlockRow values(input + row * columns, columns, 0);
    float squares = 0;
    values.for_each([&](std::size_t, float4 x) { squares += dot(x, x); });
    const float factor = 1 / sqrtf(block_reduce(squares, Sum{}) / static_cast<float>(columns) + epsilon);
    values.for_each([&](std::size_t at, float4 unscaled) {
      const float4 x = scaled(unscaled, factor);
      const float4 w = load_vec4(weight, at, columns);
      store_vec4(output + row * columns, at, columns, float4{x.x * w.x, x.y * w.y, x.z * w.z, x.w * w.w});
    });
  }
}

}  // namespace

void rmsnorm(const float* input, const float* weight, Shape shape, float epsilon, float* output) {
  launch(rmsnorm_kernel, shape.columns == 0 ? 0 : shape.rows, Per::Block, input, weight, shape, epsilon,
         output);
}

}  // namespace kernels
