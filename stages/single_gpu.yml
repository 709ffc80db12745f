version: 1
stages:
  - {name: AnyGPU-Kernels, gpu: "*", list: single_gpu, timeout_s: 600, needs: [CPU-Build]}
  - {name: A10-Kernels, list: single_gpu, timeout_s: 600, needs: [CPU-Build]}
  - {name: H100-Kernels, list: single_gpu, shards: 2, timeout_s: 600, needs: [CPU-Build]}
  - {name: B200-Kernels, list: single_gpu, shards: 2, timeout_s: 600, needs: [CPU-Build]}
  - {name: GB10-Kernels, list: single_gpu, timeout_s: 600, needs: [CPU-Build]}
