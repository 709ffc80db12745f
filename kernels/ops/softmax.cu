#include <cfloat>

#include "device/block_row.cuh"
#include "device/reduce.cuh"
#include "device/vec4.cuh"
#include "ops/softmax.hpp"

namespace kernels {
namespace {

__device__ float4 exponentials(float4 x, float peak) {
  return {expf(x.x - peak), expf(x.y - peak), expf(x.z - peak), expf(x.w - peak)};
}

__global__ void __launch_bounds__(k_block_threads, k_resident_rows)
    softmax_kernel(const float* input, Shape shape, float* output) {
  const std::size_t columns = shape.columns;
  for (std::size_t row = first_item(Per::Block); row < shape.rows; row += item_stride(Per::Block)) {
    const BlockRow logits(input + row * columns, columns, -INFINITY);
    float peak = -FLT_MAX;  // with -INFINITY, a fully masked row would subtract infinity from itself
    logits.for_each([&](std::size_t, float4 x) { peak = fmaxf(peak, largest(x)); });
    peak = block_reduce(peak, Max{});

    float total = 0;
    logits.for_each([&](std::size_t, float4 x) { total += dot(exponentials(x, peak), {1, 1, 1, 1}); });
    total = block_reduce(total, Sum{});

    const float factor = total == 0 ? 0 : 1 / total;
    logits.for_each([&](std::size_t at, float4 x) {
      store_vec4(output + row * columns, at, columns, scaled(exponentials(x, peak), factor));
    });
  }
}

}  // namespace

void softmax(const float* input, Shape shape, float* output) {
  launch(softmax_kernel, shape.columns == 0 ? 0 : shape.rows, Per::Block, input, shape, output);
}

}  // namespace kernels
