#include "device/reduce.cuh"
#include "device/vec4.cuh"
#include "ops/rmsnorm.hpp"

namespace kernels {
namespace {

__global__ void rmsnorm_kernel(const float* input, const float* weight, Shape shape, float epsilon,
                               float* output) {
  const std::size_t columns = shape.columns;
  for (std::size_t row = first_item(Per::Block); row < shape.rows; row += item_stride(Per::Block)) {
    const float* values = input + row * columns;
    float squares = 0;
    for (std::size_t at = threadIdx.x * k_vec4_size; at < columns; at += k_block_threads * k_vec4_size) {
      const float4 x = load_vec4(values, at, columns);
      squares += dot(x, x);
    }
    const float factor = 1 / sqrtf(block_reduce(squares, Sum{}) / static_cast<float>(columns) + epsilon);
    for (std::size_t at = threadIdx.x * k_vec4_size; at < columns; at += k_block_threads * k_vec4_size) {
      const float4 x = scaled(load_vec4(values, at, columns), factor);
      const float4 w = load_vec4(weight, at, columns);
      store_vec4(output + row * columns, at, columns, float4{x.x * w.x, x.y * w.y, x.z * w.z, x.w * w.w});
    }
  }
}

}  // namespace

void rmsnorm(const float* input, const float* weight, Shape shape, float epsilon, float* output) {
  launch(rmsnorm_kernel, shape.columns == 0 ? 0 : shape.rows, Per::Block, input, weight, shape, epsilon,
         output);
}

}  // namespace kernels
