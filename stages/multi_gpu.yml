version: 1
stages:
  - {name: AnyGPU-2_GPUs-Collectives, gpu: "*", list: multi_gpu, timeout_s: 600, needs: [CPU-Build]}
  - {name: H100-4_GPUs-Collectives, list: multi_gpu, timeout_s: 600, needs: [CPU-Build]}
  - {name: AnyGPU-2_GPUs-Collectives-Post-Merge, gpu: "*", list: multi_gpu, timeout_s: 600, needs: [CPU-Build]}
  - {name: H100-8_GPUs-Collectives-Post-Merge, list: multi_gpu, timeout_s: 600, needs: [CPU-Build]}
  - {name: B200-8_GPUs-Collectives-Post-Merge, list: multi_gpu, timeout_s: 600, needs: [CPU-Build]}
  - {name: H100-16_GPUs-2_Nodes-Collectives-Post-Merge, list: multi_node, timeout_s: 600, needs: [CPU-Build]}
  - {name: GB10-2_GPUs-2_Nodes-Collectives-Post-Merge, list: multi_node, timeout_s: 600, needs: [CPU-Build]}
