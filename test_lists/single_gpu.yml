# Tests for one GPU. Each runs on every architecture: a GPU without FP8 instructions converts in software.
version: 0.0.1
single_gpu:
- condition:
    ranges:
      system_gpu_count: {gte: 1}
  tests:
  - kernels/gpu::rmsnorm
  - kernels/gpu::rmsnorm_of_rows_that_epsilon_dominates
  - kernels/gpu::softmax
  - kernels/gpu::softmax_of_masked_and_huge_logits
  - kernels/gpu::mla_float_one_pass
  - kernels/gpu::mla_float_kv_reuse_equals_one_pass
  - kernels/gpu::mla_float_chunked_prefill_equals_one_pass
  - kernels/gpu::mla_float_workspace_with_kv_reuse
  - kernels/gpu::memory_patterns
  - kernels/gpu::memory_planted_bit_flips_are_caught
  - kernels/gpu::fp8_block_quantisation
  - kernels/gpu::fp8_rounding_ties_and_extremes
  - kernels/gpu::fp8_matvec
  - kernels/gpu::fp8_planted_wrong_scale_is_caught
  - kernels/gpu::mla_fp8_one_pass
  - kernels/gpu::mla_fp8_kv_reuse_equals_one_pass
  - kernels/gpu::mla_fp8_chunked_prefill_equals_one_pass
  - kernels/gpu::mla_fp8_workspace_with_kv_reuse
  - kernels/gpu::mla_fp8_planted_small_workspace_is_caught
  - kernels/gpu::nvfp4_block_quantisation
  - kernels/gpu::nvfp4_rounding_ties_and_extremes
  - kernels/gpu::nvfp4_matvec
  - kernels/gpu::nvfp4_planted_wrong_scale_is_caught
