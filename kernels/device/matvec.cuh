// The loop that the quantised matrix-vector products share.
#pragma once

#include "device/reduce.cuh"
#include "device/vec4.cuh"
#include "ops/shape.hpp"

namespace kernels {

// A warp multiplies several rows at once. The vector's floats are four to eight times the size of a row's
// codes, so reading them again for each row would make the L1 cache the limit.
inline constexpr unsigned k_warp_rows = 4;

// The number of items to launch a product with, as Per::Warp.
inline std::size_t row_groups(Shape shape) {
  return (shape.rows + k_warp_rows - 1) / k_warp_rows;
}

// `load(row, column)` reads the codes of four columns with their scale, and `multiply(loaded, four)` returns
// their product with four elements of the vector. One lane calls `store(row, sum)`.
template <class Load, class Multiply, class Store>
__device__ void multiply_rows(Shape shape, const float* vector, Load load, Multiply multiply, Store store) {
  struct Step {
    decltype(load(0, 0)) rows[k_warp_rows];
  };
  for (std::size_t first = first_item(Per::Warp) * k_warp_rows; first < shape.rows;
       first += item_stride(Per::Warp) * k_warp_rows) {
    float sums[k_warp_rows]{};
    const auto load_step = [&](std::size_t column) {
      Step step{};
      KERNELS_UNROLL
      for (unsigned i = 0; i < k_warp_rows; ++i) {
        step.rows[i] = load(first + i < shape.rows ? first + i : first, column);
      }
      return step;
    };
    const auto add_step = [&](std::size_t column, const Step& step) {
      const float4 four = load_vec4(vector, column, shape.columns);
      KERNELS_UNROLL
      for (unsigned i = 0; i < k_warp_rows; ++i) {
        sums[i] += multiply(step.rows[i], four);
      }
    };
    for_each_loaded(lane() * k_vec4_size, shape.columns, k_warp_lanes * k_vec4_size, load_step, add_step);
    KERNELS_UNROLL
    for (unsigned i = 0; i < k_warp_rows; ++i) {
      const float sum = warp_reduce(sums[i], Sum{});
      if (lane() == 0 && first + i < shape.rows) {
        store(first + i, sum);
      }
    }
  }
}

}  // namespace kernels
