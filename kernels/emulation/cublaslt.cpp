#include <cublasLt.h>

#include <array>
#include <cstring>
#include <numeric>
#include <vector>

#include "device/minifloat.cuh"
#include "emulation/machine.hpp"
#include "emulation/node.hpp"
#include "reference/bfloat16.hpp"

struct cublasLtContext {
  int device;
  int products = 0;
};

struct cublasLtMatrixLayoutOpaque_t {
  cudaDataType type;
  std::size_t rows;
  std::size_t columns;
  std::size_t stride;

  bool operator==(const cublasLtMatrixLayoutOpaque_t&) const = default;
};

struct cublasLtMatmulDescOpaque_t {
  struct Operand {
    std::int32_t transpose = CUBLAS_OP_N;
    std::int32_t scale_mode = CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
    const void* scales = nullptr;
  };

  Operand a;
  Operand b;
};

struct cublasLtMatmulPreferenceOpaque_t {
  std::uint64_t workspace_bytes = 0;
  std::uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
};

namespace {

namespace emu = kernels::emulation;
using kernels::reference::from_bfloat16;
using kernels::reference::to_bfloat16;
using Layout = cublasLtMatrixLayoutOpaque_t;
using Operation = cublasLtMatmulDescOpaque_t;

constexpr std::size_t k_data_alignment = 16;
constexpr std::size_t k_workspace_alignment = 256;

std::size_t bits_of(cudaDataType type) {
  constexpr std::array<std::size_t, 4> k_bits{32, 16, 8, 4};  // in the order of cudaDataType
  return k_bits.at(type);
}

std::size_t bytes_of(const Layout& layout) {
  return layout.stride * layout.columns * bits_of(layout.type) / 8;
}

bool has_aligned_columns(const Layout& layout) {
  return std::gcd(layout.rows, layout.stride) * bits_of(layout.type) % (8 * k_data_alignment) == 0;
}

// A tile holds the scales of 128 columns by 64 rows, and is always stored whole.
std::size_t tiles_along_rows(const Layout& layout) {
  return (layout.rows + 63) / 64;
}

std::size_t scale_bytes(const Layout& layout) {
  return layout.type == CUDA_R_4F_E2M1 ? 512 * tiles_along_rows(layout) * ((layout.columns + 127) / 128)
                                       : sizeof(float);
}

bool scales_fit(const Operation::Operand& operand, cudaDataType type) {
  if (type == CUDA_R_4F_E2M1) {
    return operand.scale_mode == CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3 && operand.scales != nullptr;
  }
  return operand.scale_mode == CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F &&
         (type == CUDA_R_8F_E4M3 || operand.scales == nullptr);
}

bool chip_supports(int device, cudaDataType type) {
  const int architecture = emu::architecture_of(device);
  return (type == CUDA_R_16BF && architecture >= 80) || (type == CUDA_R_8F_E4M3 && architecture >= 89) ||
         (type == CUDA_R_4F_E2M1 && architecture >= 100 && emu::node().cublaslt_has_nvfp4);
}

cublasStatus_t validate(const cublasLtContext& library, const Operation& operation, const Layout& a,
                        const Layout& b, const Layout& c, const Layout& d) {
  if (operation.a.transpose != CUBLAS_OP_T || operation.b.transpose != CUBLAS_OP_N) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  int device = 0;
  cudaGetDevice(&device);
  if (device != library.device || a.rows != b.rows || d.rows != a.columns || d.columns != b.columns ||
      c != d || !scales_fit(operation.a, a.type) || !scales_fit(operation.b, b.type)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const bool supported = a.type == b.type && d.type == CUDA_R_16BF && chip_supports(device, a.type) &&
                         has_aligned_columns(a) && has_aligned_columns(b) && has_aligned_columns(d);
  return supported ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

bool is_usable(int device, const void* memory, std::size_t bytes, std::size_t alignment = k_data_alignment) {
  return emu::device_owns(device, memory, bytes) && reinterpret_cast<std::uintptr_t>(memory) % alignment == 0;
}

bool operand_is_usable(int device, const void* data, const Layout& layout, const void* scales) {
  return is_usable(device, data, bytes_of(layout)) &&
         (scales == nullptr || is_usable(device, scales, scale_bytes(layout)));
}

// This walks the tiles in the order of memory, so it is independent of the suite's formula for an offset.
void apply_block_scales(std::vector<float>& values, const Layout& layout, const std::uint8_t* scales) {
  for (std::size_t offset = 0; offset < scale_bytes(layout); ++offset) {
    const std::size_t tile = offset / 512;
    const std::size_t column =
        tile / tiles_along_rows(layout) * 128 + offset % 16 / 4 * 32 + offset % 512 / 16;
    const std::size_t first_row = tile % tiles_along_rows(layout) * 64 + offset % 4 * 16;
    for (std::size_t row = first_row; row < first_row + 16; ++row) {
      if (column < layout.columns && row < layout.rows) {
        values[column * layout.rows + row] *= kernels::from_e4m3(scales[offset] & 0x7F);
      }
    }
  }
}

std::vector<float> decode(const void* data, const Layout& layout, const void* scales) {
  const auto* bytes = static_cast<const std::uint8_t*>(data);
  std::vector<float> values(layout.rows * layout.columns);
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::size_t at = index / layout.rows * layout.stride + index % layout.rows;
    if (layout.type == CUDA_R_16BF) {
      values[index] = from_bfloat16(static_cast<const std::uint16_t*>(data)[at]);
    } else if (layout.type == CUDA_R_8F_E4M3) {
      values[index] =
          kernels::from_e4m3(bytes[at]) * (scales != nullptr ? *static_cast<const float*>(scales) : 1);
    } else {
      values[index] = kernels::E2m1::decode(bytes[at / 2] >> (at % 2 * 4) & 0xF);
    }
  }
  if (layout.type == CUDA_R_4F_E2M1) {
    apply_block_scales(values, layout, static_cast<const std::uint8_t*>(scales));
  }
  return values;
}

// Splits the sum in two, as an algorithm that splits K does.
float dot(const float* a, const float* b, std::size_t count, bool rounds_partial_sums) {
  const float first = std::inner_product(a, a + count / 2, b, 0.0F);
  const float second = std::inner_product(a + count / 2, a + count, b + count / 2, 0.0F);
  return (rounds_partial_sums ? from_bfloat16(to_bfloat16(first)) : first) + second;
}

template <class T>
cublasStatus_t assign(T& attribute, const void* value, std::size_t bytes) {
  if (bytes != sizeof(T)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  std::memcpy(&attribute, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t create(T** handle, const T& value) {
  *handle = new T(value);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t destroy(T* handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

std::size_t cublasLtGetVersion() {
  return CUBLAS_VERSION;
}

const char* cublasLtGetStatusName(cublasStatus_t status) {
  constexpr std::array k_names{"CUBLAS_STATUS_SUCCESS", "CUBLAS_STATUS_INVALID_VALUE",
                               "CUBLAS_STATUS_ARCH_MISMATCH", "CUBLAS_STATUS_NOT_SUPPORTED"};
  return k_names.at(status);
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* library) {
  int device = 0;
  cudaGetDevice(&device);
  return create(library, {device});
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t library) {
  return destroy(library);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          std::uint64_t rows, std::uint64_t columns, std::int64_t stride) {
  return stride >= static_cast<std::int64_t>(rows)
             ? create(layout, {type, rows, columns, static_cast<std::size_t>(stride)})
             : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy(layout);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t /*compute_type*/,
                                        cudaDataType scale_type) {
  return scale_type == CUDA_R_32F ? create(operation, {}) : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute, const void* value,
                                              std::size_t bytes) {
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA:
      return assign(operation->a.transpose, value, bytes);
    case CUBLASLT_MATMUL_DESC_TRANSB:
      return assign(operation->b.transpose, value, bytes);
    case CUBLASLT_MATMUL_DESC_A_SCALE_POINTER:
      return assign(operation->a.scales, value, bytes);
    case CUBLASLT_MATMUL_DESC_B_SCALE_POINTER:
      return assign(operation->b.scales, value, bytes);
    case CUBLASLT_MATMUL_DESC_A_SCALE_MODE:
      return assign(operation->a.scale_mode, value, bytes);
    case CUBLASLT_MATMUL_DESC_B_SCALE_MODE:
      return assign(operation->b.scale_mode, value, bytes);
  }
  return CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy(operation);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create(preference, {});
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, std::size_t bytes) {
  return attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
             ? assign(preference->workspace_bytes, value, bytes)
             : assign(preference->reduction_schemes, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy(preference);
}

// The chosen algorithm uses all the workspace, and the least exact way of adding, that the caller allows.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t library, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a_layout,
    cublasLtMatrixLayout_t b_layout, cublasLtMatrixLayout_t c_layout, cublasLtMatrixLayout_t d_layout,
    cublasLtMatmulPreference_t preference, int wanted, cublasLtMatmulHeuristicResult_t* results, int* found) {
  const cublasStatus_t status =
      wanted > 0 ? validate(*library, *operation, *a_layout, *b_layout, *c_layout, *d_layout)
                 : CUBLAS_STATUS_INVALID_VALUE;
  *found = status == CUBLAS_STATUS_SUCCESS ? 1 : 0;
  if (*found > 0) {
    const bool may_round = (preference->reduction_schemes & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) != 0;
    *results = {{preference->workspace_bytes, may_round}, status};
  }
  return status;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t library, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              std::size_t workspace_bytes, cudaStream_t /*stream*/) {
  if (const cublasStatus_t status =
          validate(*library, *operation, *a_layout, *b_layout, *c_layout, *d_layout);
      status != CUBLAS_STATUS_SUCCESS) {
    return status;
  }
  if (*static_cast<const float*>(alpha) != 1 || *static_cast<const float*>(beta) != 0 || c != d) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const auto lock = emu::lock_machine();
  const int device = library->device;
  if (!operand_is_usable(device, a, *a_layout, operation->a.scales) ||
      !operand_is_usable(device, b, *b_layout, operation->b.scales) ||
      !is_usable(device, d, bytes_of(*d_layout)) ||
      !is_usable(device, workspace, workspace_bytes, k_workspace_alignment) ||
      workspace_bytes < algorithm->workspace_bytes) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const emu::GpuModel& gpu = emu::node().gpus[device];
  const std::size_t k = a_layout->rows;
  // The modelled rate is 100 TFLOP/s in BF16, and doubles each time that the elements' size halves.
  const double seconds =
      2 * static_cast<double>(k * d_layout->rows * d_layout->columns * bits_of(a_layout->type)) /
      (16 * 100e12 * gpu.speed);
  const bool corrupt = ++library->products == gpu.corrupt_product;
  emu::enqueue_timed(device, seconds,
                     [=, scales = *operation, left = *a_layout, right = *b_layout, out = *d_layout,
                      rounds = algorithm->rounds_partial_sums] {
                       const std::vector<float> rows = decode(a, left, scales.a.scales);
                       const std::vector<float> columns = decode(b, right, scales.b.scales);
                       auto* result = static_cast<std::uint16_t*>(d);
                       for (std::size_t column = 0; column < out.columns; ++column) {
                         for (std::size_t row = 0; row < out.rows; ++row) {
                           result[column * out.stride + row] =
                               to_bfloat16(dot(&rows[row * k], &columns[column * k], k, rounds));
                         }
                       }
                       result[(out.columns - 1) * out.stride + out.rows - 1] ^= corrupt ? 1 : 0;
                     });
  return CUBLAS_STATUS_SUCCESS;
}
