# These tests run the kernels' source on the host, and the collectives on an emulated NCCL. They prove nothing about a
# GPU.
version: 0.0.1
emulated:
- condition:
    ranges:
      system_gpu_count: {lte: 0}
  tests:
  - kernels/emulated::memory_patterns
  - kernels/emulated::memory_patterns_on_every_gpu
  - kernels/emulated::memory_planted_bit_flips_are_caught
  - kernels/emulated::memory_bandwidth
  - kernels/emulated::kernel_bandwidth
  - kernels/emulated::peer_copies
  - kernels/emulated::peer_copy_bandwidth
  - kernels/emulated::mla_fp8_one_pass
  - kernels/emulated::mla_fp8_kv_reuse_equals_one_pass
  - kernels/emulated::mla_fp8_chunked_prefill_equals_one_pass
  - kernels/emulated::mla_fp8_workspace_with_kv_reuse
  - kernels/emulated::mla_fp8_planted_small_workspace_is_caught
  - kernels/emulated::mla_float_one_pass
  - kernels/emulated::mla_float_kv_reuse_equals_one_pass
  - kernels/emulated::mla_float_chunked_prefill_equals_one_pass
  - kernels/emulated::mla_float_workspace_with_kv_reuse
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
  - kernels/emulated::all_reduce_in_one_process
  - kernels/emulated::all_reduce_across_processes
  - kernels/emulated::all_gather_in_one_process
  - kernels/emulated::all_gather_across_processes
  - kernels/emulated::reduce_scatter_in_one_process
  - kernels/emulated::reduce_scatter_across_processes
  - kernels/emulated::broadcast_in_one_process
  - kernels/emulated::broadcast_across_processes
  - kernels/emulated::expert_dispatch_and_combine_in_one_process
  - kernels/emulated::expert_dispatch_and_combine_across_processes
  - kernels/emulated::bus_bandwidth_in_one_process
  - kernels/emulated::bus_bandwidth_across_processes
  - kernels/emulated::watchdog_planted_missing_rank_is_named
  - kernels/emulated::watchdog_aborts_all_reduce_that_a_rank_skips
  - kernels/emulated::watchdog_aborts_all_reduce_that_a_rank_abandons
  - kernels/emulated::watchdog_names_a_stalled_gpu
  - kernels/emulated::node_acceptance
  - kernels/emulated::node_acceptance_planted_slow_gpu_is_named
  - kernels/emulated::node_acceptance_planted_flipped_bit_is_named
  - kernels/emulated::node_acceptance_planted_dead_link_is_named
