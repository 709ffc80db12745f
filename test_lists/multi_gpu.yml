# Each test is one process that uses all the GPUs of its stage.
version: 0.0.1
multi_gpu:
- condition:
    ranges:
      system_gpu_count: {gte: 2}
  tests:
  - kernels/gpu::memory_patterns_on_every_gpu
  - kernels/gpu::peer_copies
  - kernels/nccl::all_reduce_in_one_process
  - kernels/nccl::all_gather_in_one_process
  - kernels/nccl::reduce_scatter_in_one_process
  - kernels/nccl::broadcast_in_one_process
  - kernels/nccl::expert_dispatch_and_combine_in_one_process
# These tests hold every GPU until their timeouts expire, so they run only after a merge.
- condition:
    ranges:
      system_gpu_count: {gte: 2}
    terms:
      stage: post_merge
  tests:
  - kernels/nccl::watchdog_planted_missing_rank_is_named
  - kernels/nccl::watchdog_aborts_all_reduce_that_a_rank_skips
  - kernels/nccl::watchdog_aborts_all_reduce_that_a_rank_abandons
  - kernels/nccl::watchdog_names_a_stalled_gpu
