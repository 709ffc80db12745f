#include <climits>

#include "device/launch.cuh"
#include "ops/memory.hpp"
#include "runtime/buffer.hpp"

namespace kernels {
namespace {

// A thread handles two words in one 16-byte access. If the count is odd, the last word is accessed alone.
using WordPair = ulonglong2;

std::size_t pairs_in(std::size_t count) {
  return (count + 1) / 2;
}

__device__ std::uint64_t word_at(Pattern pattern, std::size_t index) {
  return pattern.base ^ (index * pattern.step);
}

__device__ WordPair load_pair(const std::uint64_t* words, std::size_t at, std::size_t count) {
  return at + 1 < count ? *reinterpret_cast<const WordPair*>(words + at) : WordPair{words[at], 0};
}

__device__ void store_pair(std::uint64_t* words, std::size_t at, std::size_t count, WordPair pair) {
  if (at + 1 < count) {
    *reinterpret_cast<WordPair*>(words + at) = pair;
  } else {
    words[at] = pair.x;
  }
}

__global__ void write_kernel(std::uint64_t* words, std::size_t count, Pattern pattern) {
  for (std::size_t at = 2 * first_item(Per::Thread); at < count; at += 2 * item_stride(Per::Thread)) {
    store_pair(words, at, count, {word_at(pattern, at), word_at(pattern, at + 1)});
  }
}

__global__ void check_kernel(const std::uint64_t* words, std::size_t count, Pattern pattern,
                             PatternErrors* errors) {
  // Each thread counts its errors locally, so that entirely bad memory does not cause billions of atomic
  // operations.
  PatternErrors own{0, ULLONG_MAX};
  for (std::size_t at = 2 * first_item(Per::Thread); at < count; at += 2 * item_stride(Per::Thread)) {
    const WordPair pair = load_pair(words, at, count);
    if (pair.x != word_at(pattern, at) && own.wrong_words++ == 0) {
      own.first_word = at;
    }
    if (at + 1 < count && pair.y != word_at(pattern, at + 1) && own.wrong_words++ == 0) {
      own.first_word = at + 1;
    }
  }
  if (own.wrong_words > 0) {
    atomicAdd(&errors->wrong_words, own.wrong_words);
    atomicMin(&errors->first_word, own.first_word);
  }
}

__global__ void copy_kernel(const std::uint64_t* from, std::size_t count, std::uint64_t* to) {
  for (std::size_t at = 2 * first_item(Per::Thread); at < count; at += 2 * item_stride(Per::Thread)) {
    store_pair(to, at, count, load_pair(from, at, count));
  }
}

}  // namespace

void write_pattern(std::uint64_t* words, std::size_t count, Pattern pattern) {
  launch(write_kernel, pairs_in(count), Per::Thread, words, count, pattern);
}

PatternErrors check_pattern(const std::uint64_t* words, std::size_t count, Pattern pattern) {
  const Buffer<PatternErrors> errors(std::vector<PatternErrors>{{0, ULLONG_MAX}});
  launch(check_kernel, pairs_in(count), Per::Thread, words, count, pattern, errors.data());
  return errors.download().front();
}

void copy_words(const std::uint64_t* from, std::size_t count, std::uint64_t* to) {
  launch(copy_kernel, pairs_in(count), Per::Thread, from, count, to);
}

}  // namespace kernels
