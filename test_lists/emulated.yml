# The kernels' own source on the host, and the collectives on a stand-in for NCCL. Says nothing about a GPU.
version: 0.0.1
emulated:
- condition:
    ranges:
      system_gpu_count: {lte: 0}
  tests:
  - kernels/emulated::fp8_block_quantisation
  - kernels/emulated::fp8_rounding_ties_and_extremes
  - kernels/emulated::fp8_matvec
  - kernels/emulated::fp8_planted_wrong_scale_is_caught
  - kernels/emulated::nvfp4_block_quantisation
  - kernels/emulated::nvfp4_rounding_ties_and_extremes
  - kernels/emulated::nvfp4_matvec
  - kernels/emulated::nvfp4_planted_wrong_scale_is_caught
  - kernels/emulated::rmsnorm
  - kernels/emulated::rmsnorm_of_rows_that_epsilon_dominates
  - kernels/emulated::softmax
  - kernels/emulated::softmax_of_masked_and_huge_logits
