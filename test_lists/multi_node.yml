# Slurm starts each test as one process per GPU.
version: 0.0.1
multi_node:
- condition:
    ranges:
      system_gpu_count: {gte: 2}
  tests:
  - kernels/nccl::all_reduce_across_processes
  - kernels/nccl::all_gather_across_processes
  - kernels/nccl::reduce_scatter_across_processes
  - kernels/nccl::broadcast_across_processes
  - kernels/nccl::expert_dispatch_and_combine_across_processes
