#include <cfloat>

#include "device/reduce.cuh"
#include "device/vec4.cuh"
#include "ops/softmax.hpp"

namespace kernels {
namespace {

constexpr std::size_t k_block_columns = k_block_threads * k_vec4_size;

__device__ float4 load_exponentials(const float* logits, std::size_t at, std::size_t columns, float peak) {
  const float4 x = load_vec4(logits, at, columns, -INFINITY);
  return {expf(x.x - peak), expf(x.y - peak), expf(x.z - peak), expf(x.w - peak)};
}

__global__ void softmax_kernel(const float* input, Shape shape, float* output) {
  const std::size_t columns = shape.columns;
  for (std::size_t row = first_item(Per::Block); row < shape.rows; row += item_stride(Per::Block)) {
    const float* logits = input + row * columns;
    float peak = -FLT_MAX;  // with -INFINITY, a fully masked row would subtract infinity from itself
    for (std::size_t at = threadIdx.x * k_vec4_size; at < columns; at += k_block_columns) {
      peak = fmaxf(peak, largest(load_vec4(logits, at, columns, -INFINITY)));
    }
    peak = block_reduce(peak, Max{});

    float total = 0;
    for (std::size_t at = threadIdx.x * k_vec4_size; at < columns; at += k_block_columns) {
      total += dot(load_exponentials(logits, at, columns, peak), {1, 1, 1, 1});
    }
    total = block_reduce(total, Sum{});

    const float factor = total == 0 ? 0 : 1 / total;
    for (std::size_t at = threadIdx.x * k_vec4_size; at < columns; at += k_block_columns) {
      store_vec4(output + row * columns, at, columns,
                 scaled(load_exponentials(logits, at, columns, peak), factor));
    }
  }
}

}  // namespace

void softmax(const float* input, Shape shape, float* output) {
  launch(softmax_kernel, shape.columns == 0 ? 0 : shape.rows, Per::Block, input, shape, output);
}

}  // namespace kernels
