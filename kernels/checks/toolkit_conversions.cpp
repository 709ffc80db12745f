// Compares the suite's two implementations of e4m3 and e2m1 with the CUDA Toolkit's host functions. It needs
// the toolkit's headers, but no GPU.
#include <cuda_fp8.h>
#if __has_include(<cuda_fp4.h>)
#include <cuda_fp4.h>
#define KERNELS_TOOLKIT_HAS_FP4
#endif

#include <bit>
#include <cstdio>

#include "device/minifloat.cuh"
#include "reference/number_format.hpp"

namespace {

using kernels::reference::NumberFormat;

struct Codec {
  std::uint8_t (*encode)(float);
  float (*decode)(std::uint8_t);
};

// Returns the rounding boundaries, both infinities, and a sample of all floats taken with a prime stride.
std::vector<float> values_to_encode(const NumberFormat& format) {
  std::vector<float> values = format.boundary_values();
  values.insert(values.end(), {INFINITY, -INFINITY});
  for (std::uint64_t bits = 0; bits <= UINT32_MAX; bits += 1021) {
    if (const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(bits)); !std::isnan(value)) {
      values.push_back(value);
    }
  }
  return values;
}

bool same(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

bool agrees(const char* name, int codes, const NumberFormat& reference, Codec kernel, Codec toolkit) {
  for (int code = 0; code < codes; ++code) {
    if (!same(toolkit.decode(code), kernel.decode(code)) ||
        !same(toolkit.decode(code), reference.value(code))) {
      std::printf("%s code %d: toolkit %a, kernel %a, reference %a\n", name, code, toolkit.decode(code),
                  kernel.decode(code), reference.value(code));
      return false;
    }
  }
  const std::vector<float> values = values_to_encode(reference);
  for (const float value : values) {
    const int wanted = toolkit.encode(value);
    if (kernel.encode(value) != wanted || reference.nearest(value) != wanted) {
      std::printf("%s of %a: toolkit %d, kernel %d, reference %d\n", name, value, wanted,
                  kernel.encode(value), reference.nearest(value));
      return false;
    }
  }
  std::printf("%s agrees on %d codes and %zu values\n", name, codes, values.size());
  return true;
}

}  // namespace

int main() {
  bool all_agree =
      agrees("e4m3", 256, NumberFormat::e4m3(), {kernels::to_e4m3, kernels::from_e4m3},
             {[](float value) { return __nv_cvt_float_to_fp8(value, __NV_SATFINITE, __NV_E4M3); },
              [](std::uint8_t code) { return __half2float(__nv_cvt_fp8_to_halfraw(code, __NV_E4M3)); }});
#ifdef KERNELS_TOOLKIT_HAS_FP4
  all_agree &=
      agrees("e2m1", 16, NumberFormat::e2m1(),
             {kernels::E2m1::encode, [](std::uint8_t code) { return kernels::E2m1::decode(code); }},
             {[](float value) { return __nv_cvt_float_to_fp4(value, __NV_E2M1, cudaRoundNearest); },
              [](std::uint8_t code) { return __half2float(__nv_cvt_fp4_to_halfraw(code, __NV_E2M1)); }});
#else
  std::puts("e2m1 is not checked: cuda_fp4.h came with CUDA 12.8");
#endif
  return all_agree ? 0 : 1;
}
