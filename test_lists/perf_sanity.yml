# These tests check their results like any test, and also report speeds as metrics.
version: 0.0.1
perf_sanity:
- condition:
    ranges:
      system_gpu_count: {gte: 1}
  tests:
  - kernels/gpu::memory_bandwidth
  - kernels/gpu::kernel_bandwidth
- condition:
    ranges:
      system_gpu_count: {gte: 2}
  tests:
  - kernels/gpu::peer_copy_bandwidth
  - kernels/nccl::bus_bandwidth_in_one_process
perf_sanity_multi_node:
- condition:
    ranges:
      system_gpu_count: {gte: 2}
  tests:
  - kernels/nccl::bus_bandwidth_across_processes
