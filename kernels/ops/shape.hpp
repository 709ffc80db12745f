#pragma once

#include <cstddef>

namespace kernels {

// A dense row-major matrix. Either extent may be zero.
struct Shape {
  std::size_t rows;
  std::size_t columns;

  constexpr std::size_t size() const { return rows * columns; }
  constexpr std::size_t blocks_per_row(std::size_t block_columns) const {
    return (columns + block_columns - 1) / block_columns;
  }
  // If no block is cut short by the end of a row, the blocks are the same as those of one long row. A kernel
  // needs no division to find a block in that.
  constexpr Shape flattened_for(std::size_t block_columns) const {
    return columns % block_columns == 0 ? Shape{1, size()} : *this;
  }
};

}  // namespace kernels
