// Causal multi-head latent attention over a paged KV cache. The cache holds one latent vector and one rotary
// key per token, shared by all heads; each head's keys and values are projected up from the latent when
// needed.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kernels {

inline constexpr std::size_t k_mla_max_value = 128;

// Lengths of vectors. Queries and rotary keys arrive already rotated.
struct MlaShape {
  std::size_t heads;
  std::size_t latent;
  std::size_t rope;
  std::size_t key;    // the part of a head's key that comes from the latent
  std::size_t value;  // at most k_mla_max_value
};

enum class CacheFormat { Float32, Fp8 };

// All pointers from here on are device memory.
struct PagedCache {
  CacheFormat format;
  float fp8_scale;  // an element is its e4m3 code times this
  std::size_t page_tokens;
  void* pages;                      // pages x page_tokens x (latent + rope)
  const std::uint32_t* page_table;  // the sequence's pages in order, enough for cached + fresh tokens
};

// One pass over a sequence: `cached` tokens are in the cache, from an earlier chunk or another request.
struct MlaStep {
  std::size_t cached;
  std::size_t fresh;
  const float* queries;  // fresh x heads x (key + rope)
  const float* entries;  // fresh x (latent + rope), to be appended to the cache
  float* output;         // fresh x heads x value
};

struct Workspace {
  void* data;  // aligned to 4 bytes
  std::size_t bytes;
};

std::size_t mla_workspace_bytes(const MlaShape& shape, CacheFormat format, std::size_t cached,
                                std::size_t fresh);

// `up_projection` is heads x (key + value) x latent. The output is the same to the bit however a sequence is
// divided into steps. Throws std::invalid_argument on an unsupported shape or too small a workspace.
void mla_prefill(const MlaShape& shape, const float* up_projection, const PagedCache& cache,
                 const MlaStep& step, Workspace workspace);

}  // namespace kernels
