# One process tests all of a node's GPUs, so that it can compare them. Run it with
#   proctor run --list node_acceptance --detailed-log
# It ends itself if a GPU hangs. The time limit leaves room for the longest PROCTOR_GEMM_S.
version: 0.0.1
node_acceptance:
- condition:
    ranges:
      system_gpu_count: {gte: 1}
  tests:
  - kernels/acceptance::node_acceptance TIMEOUT (60)
