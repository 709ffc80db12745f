# These stages run one test at a time, because another test on the same node would disturb the measurements.
# Slurm gives a task one core unless it asks for more, and NCCL's threads would have to share it. A stage on one node
# is one task, and a stage on two nodes has one task for each GPU.
version: 1
stages:
  - {name: AnyGPU-PerfSanity-Post-Merge, gpu: "*", parallel: false, list: perf_sanity, timeout_s: 600, needs: [CPU-Build]}
  - {name: H100-8_GPUs-PerfSanity-Post-Merge, parallel: false, list: perf_sanity, timeout_s: 600, needs: [CPU-Build],
     slurm: {cpus_per_task: 16}}
  - {name: B200-8_GPUs-PerfSanity-Post-Merge, parallel: false, list: perf_sanity, timeout_s: 600, needs: [CPU-Build],
     slurm: {cpus_per_task: 16}}
  - {name: H100-16_GPUs-2_Nodes-PerfSanity-Post-Merge, parallel: false, list: perf_sanity_multi_node, timeout_s: 600, needs: [CPU-Build],
     slurm: {cpus_per_task: 4, srun_options: [--cpu-bind=none]}}
