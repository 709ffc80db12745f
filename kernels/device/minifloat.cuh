// Conversions between float and the 8-bit e4m3 and 4-bit e2m1 formats. They round to nearest, with ties to
// even, and saturate. On a GPU, e4m3 is converted by the toolkit, which uses the hardware instruction if
// there is one.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#include <cuda_fp8.h>
#endif

namespace kernels {

inline constexpr float k_e4m3_max = 448.0F;
inline constexpr float k_e2m1_max = 6.0F;

template <int ExponentBits, int MantissaBits, unsigned LargestCode>
struct Minifloat {
  static constexpr int k_bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr unsigned k_sign = 1U << (ExponentBits + MantissaBits);
  static constexpr int k_dropped_bits = 23 - MantissaBits;
  // After a float's extra mantissa bits are dropped, subtracting this converts its exponent to this format's
  // bias.
  static constexpr unsigned k_rebias = unsigned{127 - k_bias} << MantissaBits;
  static constexpr float k_smallest_normal = 1.0F / (1 << (k_bias - 1));
  static constexpr float k_subnormal_step = k_smallest_normal / (1 << MantissaBits);

  // `value` must not be NaN.
  __device__ static std::uint8_t encode(float value) {
    std::uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const unsigned sign = (bits >> 31) * k_sign;
    if (fabsf(value) < k_smallest_normal) {
      return sign | static_cast<unsigned>(rintf(fabsf(value) / k_subnormal_step));
    }
    bits &= 0x7FFFFFFFU;
    bits += (1U << (k_dropped_bits - 1)) - 1 + ((bits >> k_dropped_bits) & 1);
    const unsigned code = (bits >> k_dropped_bits) - k_rebias;
    return sign | (code < LargestCode ? code : LargestCode);
  }

  // With its bits in a float's lowest exponent bits and highest mantissa bits, a code is right but for the
  // bias. That holds for subnormals too, so this needs no branch.
  __device__ static float decode(unsigned code) {
    const std::uint32_t bits =
        (code & (k_sign - 1)) << k_dropped_bits | (code & k_sign) << (31 - ExponentBits - MantissaBits);
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value * (0x1p127F / (1 << k_bias));
  }
};

using E4m3 = Minifloat<4, 3, 0x7E>;
using E2m1 = Minifloat<2, 1, 0x7>;
inline constexpr std::uint8_t k_e4m3_nan = 0x7F;

__device__ inline std::uint8_t to_e4m3(float value) {
#ifdef __CUDACC__
  return __nv_cvt_float_to_fp8(value, __NV_SATFINITE, __NV_E4M3);
#else
  return std::isnan(value) ? k_e4m3_nan : E4m3::encode(value);
#endif
}

__device__ inline float from_e4m3(std::uint8_t code) {
#ifdef __CUDACC__
  return __half2float(__half(__nv_cvt_fp8_to_halfraw(code, __NV_E4M3)));
#else
  return (code & k_e4m3_nan) == k_e4m3_nan ? NAN : E4m3::decode(code);
#endif
}

// This divides instead of multiplying by a reciprocal, so that every device produces identical codes.
__device__ inline uchar4 to_e4m3(float4 values, float scale) {
  return {to_e4m3(values.x / scale), to_e4m3(values.y / scale), to_e4m3(values.z / scale),
          to_e4m3(values.w / scale)};
}

__device__ inline float4 from_e4m3(uchar4 codes) {
  return {from_e4m3(codes.x), from_e4m3(codes.y), from_e4m3(codes.z), from_e4m3(codes.w)};
}

}  // namespace kernels
