// The instructions exist only in code for one exact architecture, such as sm_100a. They are written out here
// because the toolkit's functions silently use software in any other code.
#include "acceptance/cuda/e2m1.hpp"
#include "device/launch.cuh"
#include "runtime/buffer.hpp"

#ifdef KERNELS_EMULATED
#include "device/minifloat.cuh"
#endif

// CUDA 12.8 has a macro for each architecture, and later versions have one for all.
#if defined(__CUDA_ARCH_FEAT_SM100_ALL) || defined(__CUDA_ARCH_FEAT_SM101_ALL) || \
    defined(__CUDA_ARCH_FEAT_SM120_ALL) || (defined(__CUDA_ARCH_SPECIFIC__) && __CUDA_ARCH__ >= 1000)
#define KERNELS_HAS_E2M1_INSTRUCTIONS
#endif

namespace kernels::acceptance {
namespace {

// Converts two values. Returns false if this code has no instructions for that.
__device__ bool round_trip([[maybe_unused]] const float* values, [[maybe_unused]] std::uint8_t* codes,
                           [[maybe_unused]] float* decoded) {
#if defined(KERNELS_HAS_E2M1_INSTRUCTIONS)
  // The conversion puts its first operand into the upper half of the byte.
  unsigned short pair = 0;
  asm volatile("{ .reg .b8 codes; cvt.rn.satfinite.e2m1x2.f32 codes, %2, %1; mov.b16 %0, {codes, 0}; }"
               : "=h"(pair)
               : "f"(values[0]), "f"(values[1]));
  *codes = static_cast<std::uint8_t>(pair);
  asm volatile(
      "{ .reg .b8 codes, unused; .reg .b32 halves; .reg .b16 low, high;"
      "  mov.b16 {codes, unused}, %2; cvt.rn.f16x2.e2m1x2 halves, codes; mov.b32 {low, high}, halves;"
      "  cvt.f32.f16 %0, low; cvt.f32.f16 %1, high; }"
      : "=f"(decoded[0]), "=f"(decoded[1])
      : "h"(pair));
  return true;
#elif defined(KERNELS_EMULATED)
  *codes = E2m1::encode(values[0]) | E2m1::encode(values[1]) << 4;
  decoded[0] = E2m1::decode(*codes & 0xF);
  decoded[1] = E2m1::decode(*codes >> 4);
  return true;
#else
  return false;
#endif
}

__global__ void round_trip_kernel(const float* values, std::size_t pairs, std::uint8_t* codes, float* decoded,
                                  int* has_instructions) {
  for (std::size_t at = first_item(Per::Thread); at < pairs; at += item_stride(Per::Thread)) {
    const bool converted = round_trip(values + 2 * at, codes + at, decoded + 2 * at);
    if (at == 0) {
      *has_instructions = converted ? 1 : 0;
    }
  }
}

}  // namespace

std::optional<E2m1RoundTrip> convert_e2m1_in_hardware(const std::vector<float>& values) {
  const Buffer<float> input(values);
  const Buffer<std::uint8_t> codes(values.size() / 2);
  const Buffer<float> decoded(values.size());
  const Buffer<int> has_instructions(1);
  launch(round_trip_kernel, codes.size(), Per::Thread, input.data(), codes.size(), codes.data(),
         decoded.data(), has_instructions.data());
  if (has_instructions.download().front() == 0) {
    return std::nullopt;
  }
  return E2m1RoundTrip{codes.download(), decoded.download()};
}

}  // namespace kernels::acceptance
