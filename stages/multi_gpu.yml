# Slurm gives a task one core unless it asks for more, and NCCL's threads would have to share it. A stage on one node
# is one task, and a stage on two nodes has one task for each GPU.
version: 1
stages:
  - {name: AnyGPU-2_GPUs-Collectives, gpu: "*", list: multi_gpu, timeout_s: 600, needs: [CPU-Build],
     slurm: {cpus_per_task: 4}}
  - {name: H100-4_GPUs-Collectives, list: multi_gpu, timeout_s: 600, needs: [CPU-Build],
     slurm: {cpus_per_task: 8}}
  - {name: AnyGPU-2_GPUs-Collectives-Post-Merge, gpu: "*", list: multi_gpu, timeout_s: 600, needs: [CPU-Build],
     slurm: {cpus_per_task: 4}}
  - {name: H100-8_GPUs-Collectives-Post-Merge, list: multi_gpu, timeout_s: 600, needs: [CPU-Build],
     slurm: {cpus_per_task: 16}}
  - {name: B200-8_GPUs-Collectives-Post-Merge, list: multi_gpu, timeout_s: 600, needs: [CPU-Build],
     slurm: {cpus_per_task: 16}}
  - {name: H100-16_GPUs-2_Nodes-Collectives-Post-Merge, list: multi_node, timeout_s: 600, needs: [CPU-Build],
     slurm: {cpus_per_task: 4, srun_options: [--cpu-bind=none]}}
  - {name: GB10-2_GPUs-2_Nodes-Collectives-Post-Merge, list: multi_node, timeout_s: 600, needs: [CPU-Build],
     slurm: {cpus_per_task: 4, srun_options: [--cpu-bind=none]}}
