#include <stdexcept>
#include <string>

#include "device/minifloat.cuh"
#include "device/reduce.cuh"
#include "device/vec4.cuh"
#include "ops/mla.hpp"

namespace kernels {
namespace {

static_assert(k_mla_max_value == k_warp_lanes * k_vec4_size,
              "each lane accumulates four elements of the value");

constexpr std::size_t k_warp_columns = k_warp_lanes * k_vec4_size;
constexpr std::size_t k_region_alignment = 256;

// A sequence's cache entries. They are paged, or contiguous if `page_table` is null.
template <class Element>
struct Entries {
  Element* base;
  std::size_t width;
  const std::uint32_t* page_table;
  std::size_t page_tokens;

  __device__ Element* of(std::size_t token) const {
    if (page_table == nullptr) {
      return base + token * width;
    }
    return base + (page_table[token / page_tokens] * page_tokens + token % page_tokens) * width;
  }
};

__device__ void store_entry(float* entry, std::size_t at, std::size_t width, float4 values, float /*scale*/) {
  store_vec4(entry, at, width, values);
}

__device__ void store_entry(std::uint8_t* entry, std::size_t at, std::size_t width, float4 values,
                            float scale) {
  store_vec4(entry, at, width, to_e4m3(values, scale));
}

template <class Element>
__global__ void append_kernel(MlaStep step, Entries<Element> cache, float scale) {
  for (std::size_t token = first_item(Per::Warp); token < step.uncached; token += item_stride(Per::Warp)) {
    Element* entry = cache.of(step.cached + token);
    for (std::size_t at = lane() * k_vec4_size; at < cache.width; at += k_warp_columns) {
      store_entry(entry, at, cache.width, load_vec4(step.entries + token * cache.width, at, cache.width),
                  scale);
    }
  }
}

__global__ void dequantise_kernel(Entries<std::uint8_t> cache, float scale, std::size_t tokens,
                                  float* output) {
  for (std::size_t token = first_item(Per::Warp); token < tokens; token += item_stride(Per::Warp)) {
    for (std::size_t at = lane() * k_vec4_size; at < cache.width; at += k_warp_columns) {
      const float4 values = scaled(from_e4m3(load_vec4(cache.of(token), at, cache.width)), scale);
      store_vec4(output + token * cache.width, at, cache.width, values);
    }
  }
}

// Computes expanded[token][head][key + value], with one warp for each element.
__global__ void expand_kernel(MlaShape shape, const float* up_projection, Entries<float> entries,
                              std::size_t tokens, float* expanded) {
  const std::size_t columns = shape.heads * (shape.key + shape.value);
  for (std::size_t item = first_item(Per::Warp); item < tokens * columns; item += item_stride(Per::Warp)) {
    const float* latent = entries.of(item / columns);
    const float* weights = up_projection + item % columns * shape.latent;
    float sum = 0;
    for (std::size_t at = lane() * k_vec4_size; at < shape.latent; at += k_warp_columns) {
      sum += dot(load_vec4(weights, at, shape.latent), load_vec4(latent, at, shape.latent));
    }
    sum = warp_reduce(sum, Sum{});
    if (lane() == 0) {
      expanded[item] = sum;
    }
  }
}

__device__ float row_dot(const float* a, const float* b, std::size_t length) {
  float sum = 0;
  for (std::size_t at = 0; at < length; at += k_vec4_size) {
    sum += dot(load_vec4(a, at, length), load_vec4(b, at, length));
  }
  return sum;
}

// One warp handles each pair of query and head. It scores 32 tokens at a time, one per lane, and keeps a
// running softmax.
__global__ void attend_kernel(MlaShape shape, MlaStep step, Entries<float> entries, const float* expanded) {
  const std::size_t head_width = shape.key + shape.value;
  const std::size_t token_width = shape.heads * head_width;
  const float temperature = 1 / sqrtf(static_cast<float>(shape.key + shape.rope));
  const std::size_t items = step.uncached * shape.heads;
  for (std::size_t item = first_item(Per::Warp); item < items; item += item_stride(Per::Warp)) {
    const float* query = step.queries + item * (shape.key + shape.rope);
    const float* head = expanded + item % shape.heads * head_width;
    const std::size_t visible = step.cached + item / shape.heads + 1;
    float peak = -INFINITY;
    float total = 0;
    float4 sum{0, 0, 0, 0};
    for (std::size_t tile = 0; tile < visible; tile += k_warp_lanes) {
      const std::size_t token = tile + lane();
      float score = -INFINITY;
      if (token < visible) {
        score = temperature * (row_dot(query, head + token * token_width, shape.key) +
                               row_dot(query + shape.key, entries.of(token) + shape.latent, shape.rope));
      }
      const float new_peak = fmaxf(peak, warp_reduce(score, Max{}));
      const float decay = expf(peak - new_peak);
      const float weight = expf(score - new_peak);
      peak = new_peak;
      total = fmaf(total, decay, warp_reduce(weight, Sum{}));
      sum = scaled(sum, decay);
      for (int source = 0; source < int{k_warp_lanes} && tile + source < visible; ++source) {
        const float* value = head + (tile + source) * token_width + shape.key;
        sum = add_scaled(sum, load_vec4(value, lane() * k_vec4_size, shape.value),
                         __shfl_sync(k_whole_warp, weight, source));
      }
    }
    store_vec4(step.output + item * shape.value, lane() * k_vec4_size, shape.value, scaled(sum, 1 / total));
  }
}

// The workspace starts with the expanded keys and values. With an FP8 cache, the dequantised entries follow.
struct WorkspaceLayout {
  std::size_t dequantised_offset;
  std::size_t bytes;
};

WorkspaceLayout workspace_layout(const MlaShape& shape, CacheFormat format, std::size_t tokens) {
  const std::size_t expanded = tokens * shape.heads * (shape.key + shape.value) * sizeof(float);
  if (format == CacheFormat::Float32) {
    return {expanded, expanded};
  }
  const std::size_t offset = (expanded + k_region_alignment - 1) / k_region_alignment * k_region_alignment;
  return {offset, offset + tokens * (shape.latent + shape.rope) * sizeof(float)};
}

template <class Element>
Entries<Element> append(const MlaShape& shape, const PagedCache& cache, const MlaStep& step) {
  const Entries<Element> entries{static_cast<Element*>(cache.pages), shape.latent + shape.rope,
                                 cache.page_table, cache.page_tokens};
  launch(append_kernel<Element>, step.uncached, Per::Warp, step, entries, cache.fp8_scale);
  return entries;
}

}  // namespace

// The queries of new tokens also attend to the cached tokens, so the workspace must hold those too,
// dequantised and expanded.
std::size_t mla_workspace_bytes(const MlaShape& shape, CacheFormat format, std::size_t cached,
                                std::size_t uncached) {
  return uncached == 0 ? 0 : workspace_layout(shape, format, cached + uncached).bytes;
}

void mla_prefill(const MlaShape& shape, const float* up_projection, const PagedCache& cache,
                 const MlaStep& step, Workspace workspace) {
  if (shape.value > k_mla_max_value || shape.key + shape.rope == 0 || cache.page_tokens == 0) {
    throw std::invalid_argument(
        "MLA needs a key, a value of at most 128 elements, and pages that hold a token");
  }
  const std::size_t needed = mla_workspace_bytes(shape, cache.format, step.cached, step.uncached);
  if (workspace.bytes < needed) {
    throw std::invalid_argument("the MLA workspace has " + std::to_string(workspace.bytes) +
                                " bytes and needs " + std::to_string(needed));
  }
  if (step.uncached == 0) {
    return;
  }

  const std::size_t tokens = step.cached + step.uncached;
  auto* expanded = static_cast<float*>(workspace.data);
  Entries<float> entries{};
  if (cache.format == CacheFormat::Fp8) {
    const Entries<std::uint8_t> codes = append<std::uint8_t>(shape, cache, step);
    float* dequantised =
        expanded + workspace_layout(shape, cache.format, tokens).dequantised_offset / sizeof(float);
    launch(dequantise_kernel, tokens, Per::Warp, codes, cache.fp8_scale, tokens, dequantised);
    entries = {dequantised, codes.width, nullptr, 0};
  } else {
    entries = append<float>(shape, cache, step);
  }
  launch(expand_kernel, tokens * shape.heads * (shape.key + shape.value), Per::Warp, shape, up_projection,
         entries, tokens, expanded);
  launch(attend_kernel, step.uncached * shape.heads, Per::Warp, shape, step, entries, expanded);
}

}  // namespace kernels
