# These stages run only when they are named. They accept a node through Slurm, where a job has to say how many GPUs it
# wants. On the node itself, `proctor run --list node_acceptance` needs no stage and uses every GPU.
version: 1
stages:
  - {name: H100-8_GPUs-OnDemand-NodeAcceptance, parallel: false, list: node_acceptance, needs: [CPU-Build],
     slurm: {cpus_per_task: 16}}
  - {name: B200-8_GPUs-OnDemand-NodeAcceptance, parallel: false, list: node_acceptance, needs: [CPU-Build],
     slurm: {cpus_per_task: 16}}
