#include "acceptance/cuda/matmul.hpp"

#include <cublasLt.h>

#include <memory>
#include <type_traits>

#include "acceptance/unavailable.hpp"
#include "runtime/device.hpp"

namespace kernels::acceptance {
namespace {

// NVIDIA recommends this size for Hopper and later.
constexpr std::size_t k_workspace_bytes = std::size_t{32} << 20;

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) {
    return;
  }
  const std::string message = std::string(call) + " failed: " + cublasLtGetStatusName(status);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH ||
      status == CUBLAS_STATUS_INVALID_VALUE) {
    throw Unavailable("cuBLASLt " + cublaslt_version() + " refuses it on this GPU: " + message);
  }
  throw std::runtime_error(message);
}

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

template <class Handle, class... Parameters>
Owned<Handle> create(const char* call, cublasStatus_t (*make)(Handle*, Parameters...),
                     cublasStatus_t (*destroy)(Handle), std::type_identity_t<Parameters>... arguments) {
  Handle handle = nullptr;
  check(make(&handle, arguments...), call);
  return {handle, destroy};
}

// cuBLASLt's matrices are column-major. Extents count elements, also where two elements share a byte.
Owned<cublasLtMatrixLayout_t> dense_layout(cudaDataType type, std::size_t rows, std::size_t columns) {
  return create("cublasLtMatrixLayoutCreate", cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, type,
                rows, columns, static_cast<std::int64_t>(rows));
}

cudaDataType element_type(GemmFormat format) {
  if (format != GemmFormat::Nvfp4) {
    return format == GemmFormat::Bf16 ? CUDA_R_16BF : CUDA_R_8F_E4M3;
  }
#if CUBLAS_VERSION >= 120800
  return CUDA_R_4F_E2M1;
#else
  throw Unavailable("the suite was built with a CUDA Toolkit older than 12.8");
#endif
}

// Computes D = A^T B. With K as the inner dimension of both operands, this is the only form that FP8 and
// NVFP4 support on every chip.
class Matmul {
 public:
  Matmul(const GemmProblem& problem, void* output)
      : m_a(problem.a.codes),
        m_b(problem.b.codes),
        m_a_scales(problem.a.scales),
        m_b_scales(problem.b.scales),
        m_output(output),
        m_a_layout(dense_layout(element_type(problem.format), problem.shape.k, problem.shape.m)),
        m_b_layout(dense_layout(element_type(problem.format), problem.shape.k, problem.shape.n)),
        m_output_layout(dense_layout(CUDA_R_16BF, problem.shape.m, problem.shape.n)) {
    set<std::int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
    set<std::int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_N);
#if CUBLAS_VERSION >= 120800
    if (problem.format == GemmFormat::Nvfp4) {
      set<std::int32_t>(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3);
      set<std::int32_t>(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3);
    }
#endif
    // A scale on a BF16 operand is an error.
    if (problem.format != GemmFormat::Bf16) {
      set<const void*>(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, m_a_scales.data());
      set<const void*>(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, m_b_scales.data());
    }
    choose_algorithm();
  }

  void enqueue() const {
    const float alpha = 1;
    const float beta = 0;  // so the output is not read, although it is also passed as C
    check(cublasLtMatmul(m_library.get(), m_operation.get(), &alpha, m_a.data(), m_a_layout.get(), m_b.data(),
                         m_b_layout.get(), &beta, m_output, m_output_layout.get(), m_output,
                         m_output_layout.get(), &m_choice.algo, m_workspace.data(), m_workspace.bytes(),
                         nullptr),
          "cublasLtMatmul");
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) const {
    check(cublasLtMatmulDescSetAttribute(m_operation.get(), attribute, &value, sizeof(T)),
          "cublasLtMatmulDescSetAttribute");
  }

  void choose_algorithm() {
    const auto preference = create("cublasLtMatmulPreferenceCreate", cublasLtMatmulPreferenceCreate,
                                   cublasLtMatmulPreferenceDestroy);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(preference.get(), attribute, &value, sizeof value),
            "cublasLtMatmulPreferenceSetAttribute");
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{m_workspace.bytes()});
    // The other schemes of splitting K round the partial sums to BF16, and the result would not be exact.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    int found = 0;
    check(cublasLtMatmulAlgoGetHeuristic(m_library.get(), m_operation.get(), m_a_layout.get(),
                                         m_b_layout.get(), m_output_layout.get(), m_output_layout.get(),
                                         preference.get(), 1, &m_choice, &found),
          "cublasLtMatmulAlgoGetHeuristic");
    check(found > 0 ? m_choice.state : CUBLAS_STATUS_NOT_SUPPORTED, "cublasLtMatmulAlgoGetHeuristic");
  }

  Buffer<std::uint8_t> m_a;
  Buffer<std::uint8_t> m_b;
  Buffer<std::uint8_t> m_a_scales;
  Buffer<std::uint8_t> m_b_scales;
  DeviceMemory m_workspace{is_emulated() ? 256 : k_workspace_bytes};
  void* m_output;
  Owned<cublasLtHandle_t> m_library = create("cublasLtCreate", cublasLtCreate, cublasLtDestroy);
  Owned<cublasLtMatmulDesc_t> m_operation = create("cublasLtMatmulDescCreate", cublasLtMatmulDescCreate,
                                                   cublasLtMatmulDescDestroy, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  Owned<cublasLtMatrixLayout_t> m_a_layout;
  Owned<cublasLtMatrixLayout_t> m_b_layout;
  Owned<cublasLtMatrixLayout_t> m_output_layout;
  cublasLtMatmulHeuristicResult_t m_choice{};
};

}  // namespace

std::string cublaslt_version() {
  const std::size_t version = cublasLtGetVersion();
  return std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) + "." +
         std::to_string(version % 100);
}

std::function<void()> prepare_matmul(const GemmProblem& problem, const DeviceMemory& output) {
  return [matmul = std::make_shared<const Matmul>(problem, output.data())] { matmul->enqueue(); };
}

}  // namespace kernels::acceptance
