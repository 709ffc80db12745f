# These stages run one test at a time, because another test on the same node would disturb the measurements.
version: 1
stages:
  - {name: AnyGPU-PerfSanity-Post-Merge, gpu: "*", parallel: false, list: perf_sanity, timeout_s: 600, needs: [CPU-Build]}
  - {name: H100-8_GPUs-PerfSanity-Post-Merge, parallel: false, list: perf_sanity, timeout_s: 600, needs: [CPU-Build]}
  - {name: B200-8_GPUs-PerfSanity-Post-Merge, parallel: false, list: perf_sanity, timeout_s: 600, needs: [CPU-Build]}
  - {name: H100-16_GPUs-2_Nodes-PerfSanity-Post-Merge, parallel: false, list: perf_sanity_multi_node, timeout_s: 600, needs: [CPU-Build]}
