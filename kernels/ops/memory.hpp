// Writing, checking and copying device memory. `words` is device memory aligned to 16 bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/buffer.hpp"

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

// Returns an empty string if none of the `count` words is wrong.
inline std::string describe(const PatternErrors& errors, std::size_t count) {
  return errors.wrong_words == 0 ? ""
                                 : std::to_string(errors.wrong_words) + " of " + std::to_string(count) +
                                       " words wrong; the first is word " + std::to_string(errors.first_word);
}

inline std::uint64_t* words_of(const DeviceMemory& memory) {
  return reinterpret_cast<std::uint64_t*>(memory.data());
}

void write_pattern(std::uint64_t* words, std::size_t count, Pattern pattern);
// Waits for the result.
PatternErrors check_pattern(const std::uint64_t* words, std::size_t count, Pattern pattern);
// Waits for the result.
PatternErrors compare_words(const std::uint64_t* words, const std::uint64_t* expected, std::size_t count);
void copy_words(const std::uint64_t* from, std::size_t count, std::uint64_t* to);

}  // namespace kernels
