// Causal multi-head latent attention over a paged KV cache. The cache holds one latent vector and one rotary
// key per token, shared by all heads; each head's keys and values are projected up from the latent when
// needed.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kernels {

inline constexpr std::size_t k_mla_max_value = 128;

// The number of heads and the lengths of the vectors. The caller has already applied the rotary embedding to
// queries and rotary keys.
struct MlaShape {
  std::size_t heads;
  std::size_t latent;
  std::size_t rope;
  std::size_t key;    // the part of a head's key that comes from the latent
  std::size_t value;  // at most k_mla_max_value
};

enum class CacheFormat { Float32, Fp8 };

// All pointers below refer to device memory.
struct PagedCache {
  CacheFormat format;
  float fp8_scale;  // an element is its e4m3 code times this
  std::size_t page_tokens;
  void* pages;                      // pages x page_tokens x (latent + rope)
  const std::uint32_t* page_table;  // the sequence's pages in order, enough for cached + uncached tokens
};

// One pass over a sequence. The first `cached` tokens are already in the cache, from an earlier chunk or
// another request. The pass computes the next `uncached` tokens.
struct MlaStep {
  std::size_t cached;
  std::size_t uncached;
  const float* queries;  // uncached x heads x (key + rope)
  const float* entries;  // uncached x (latent + rope), to be appended to the cache
  float* output;         // uncached x heads x value
};

struct Workspace {
  void* data;  // aligned to 4 bytes
  std::size_t bytes;
};

std::size_t mla_workspace_bytes(const MlaShape& shape, CacheFormat format, std::size_t cached,
                                std::size_t uncached);

// `up_projection` is heads x (key + value) x latent. The output is bit-identical however a sequence is
// divided into steps. Throws std::invalid_argument if the shape is unsupported or the workspace is too small.
void mla_prefill(const MlaShape& shape, const float* up_projection, const PagedCache& cache,
                 const MlaStep& step, Workspace workspace);

}  // namespace kernels
