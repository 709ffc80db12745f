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

// Calls `use(index, pair)` for each of this thread's pairs.
template <class Use>
__device__ void for_each_pair(const std::uint64_t* words, std::size_t count, Use use) {
  const auto load = [&](std::size_t at) { return load_pair(words, at, count); };
  for_each_loaded(2 * first_item(Per::Thread), count, 2 * item_stride(Per::Thread), load, use);
}

__global__ void write_kernel(std::uint64_t* words, std::size_t count, Pattern pattern) {
  for (std::size_t at = 2 * first_item(Per::Thread); at < count; at += 2 * item_stride(Per::Thread)) {
    store_pair(words, at, count, {word_at(pattern, at), word_at(pattern, at + 1)});
  }
}

// These two give the pair of words that belongs at an index.
struct FromPattern {
  Pattern pattern;
  __device__ WordPair operator()(std::size_t at, std::size_t /*count*/) const {
    return {word_at(pattern, at), word_at(pattern, at + 1)};
  }
};

struct FromMemory {
  const std::uint64_t* words;
  __device__ WordPair operator()(std::size_t at, std::size_t count) const {
    return load_pair(words, at, count);
  }
};

template <class Expected>
__global__ void check_kernel(const std::uint64_t* words, std::size_t count, Expected expected,
                             PatternErrors* errors) {
  // Each thread counts its errors locally, so that entirely bad memory does not cause billions of atomic
  // operations.
  PatternErrors own{0, ULLONG_MAX};
  for_each_pair(words, count, [&](std::size_t at, WordPair pair) {
    const WordPair wanted = expected(at, count);
    if (pair.x != wanted.x && own.wrong_words++ == 0) {
      own.first_word = at;
    }
    if (at + 1 < count && pair.y != wanted.y && own.wrong_words++ == 0) {
      own.first_word = at + 1;
    }
  });
  if (own.wrong_words > 0) {
    atomicAdd(&errors->wrong_words, own.wrong_words);
    atomicMin(&errors->first_word, own.first_word);
  }
}

template <class Expected>
PatternErrors check_words(const std::uint64_t* words, std::size_t count, Expected expected) {
  const Buffer<PatternErrors> errors(std::vector<PatternErrors>{{0, ULLONG_MAX}});
  launch(check_kernel<Expected>, pairs_in(count), Per::Thread, words, count, expected, errors.data());
  return errors.download().front();
}

__global__ void copy_kernel(const std::uint64_t* from, std::size_t count, std::uint64_t* to) {
  for_each_pair(from, count, [&](std::size_t at, WordPair pair) { store_pair(to, at, count, pair); });
}

}  // namespace

void write_pattern(std::uint64_t* words, std::size_t count, Pattern pattern) {
  launch(write_kernel, pairs_in(count), Per::Thread, words, count, pattern);
}

PatternErrors check_pattern(const std::uint64_t* words, std::size_t count, Pattern pattern) {
  return check_words(words, count, FromPattern{pattern});
}

PatternErrors compare_words(const std::uint64_t* words, const std::uint64_t* expected, std::size_t count) {
  return check_words(words, count, FromMemory{expected});
}

void copy_words(const std::uint64_t* from, std::size_t count, std::uint64_t* to) {
  launch(copy_kernel, pairs_in(count), Per::Thread, from, count, to);
}

}  // namespace kernels
