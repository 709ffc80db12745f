#pragma once

#include "device/launch.cuh"
#include "device/vec4.cuh"

namespace kernels {

// Declare a kernel that uses BlockRow with `__launch_bounds__(k_block_threads, k_resident_rows)`. Otherwise
// nvcc spends so many registers that too few rows are in flight.
inline constexpr unsigned k_resident_rows = 4;

// One thread's share of a row that a block passes over several times. The first 8192 columns stay in
// registers, because the rows of all resident blocks do not fit in the L2 cache. Further columns are read in
// each pass.
class BlockRow {
 public:
  __device__ BlockRow(const float* row, std::size_t columns, float padding)
      : m_row(row), m_columns(columns), m_padding(padding) {
    KERNELS_UNROLL
    for (unsigned i = 0; i < k_held; ++i) {
      if (column_of(i) < columns) {
        m_held[i] = load_vec4(row, column_of(i), columns, padding);
      }
    }
  }

  // Calls `use(column, values)` for each of this thread's groups of four columns, in ascending order.
  template <class Use>
  __device__ void for_each(Use use) const {
    KERNELS_UNROLL
    for (unsigned i = 0; i < k_held; ++i) {
      if (column_of(i) < m_columns) {
        use(column_of(i), m_held[i]);
      }
    }
    for (std::size_t at = column_of(k_held); at < m_columns; at += k_stride) {
      use(at, load_vec4(m_row, at, m_columns, m_padding));
    }
  }

 private:
  static constexpr unsigned k_held = 16;
  static constexpr unsigned k_stride = k_block_threads * k_vec4_size;

  __device__ static unsigned column_of(unsigned i) {
    return i * k_stride + threadIdx.x * unsigned{k_vec4_size};
  }

  const float* m_row;
  std::size_t m_columns;
  float m_padding;
  float4 m_held[k_held]{};
};

}  // namespace kernels
