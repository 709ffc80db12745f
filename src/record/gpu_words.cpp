#include "record/gpu_words.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.hpp"

namespace proctor {

bool mentions_gpus(std::string_view reason) {
  constexpr std::array<std::string_view, 7> k_gpu_words{"gpu",         "cuda",       "device",    "nvidia",
                                                        "accelerator", "world size", "world_size"};
  const std::string text = lower(reason);
  return std::ranges::any_of(k_gpu_words, [&](std::string_view word) { return contains(text, word); });
}

}  // namespace proctor
