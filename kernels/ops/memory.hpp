// Writing, checking and copying device memory. `words` is device memory aligned to 16 bytes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kernels {

// Word i holds base ^ (i x step). An odd step gives every address a value of its own.
struct Pattern {
  std::uint64_t base;
  std::uint64_t step;
};

struct PatternErrors {
  unsigned long long wrong_words;
  unsigned long long first_word;  // meaningless if none is wrong
};

void write_pattern(std::uint64_t* words, std::size_t count, Pattern pattern);
// Waits for the result.
PatternErrors check_pattern(const std::uint64_t* words, std::size_t count, Pattern pattern);
void copy_words(const std::uint64_t* from, std::size_t count, std::uint64_t* to);

}  // namespace kernels
