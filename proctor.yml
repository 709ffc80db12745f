# Proctor's own CI definition, and the worked example. docs/formats.md describes every key.
version: 1
project: proctor
runners:
  - {match: "kernels/*", kind: catch2, dir: build}
inputs:
  ignore: ["docs/*", "*.md", "examples/*"]
  env: ["NCCL_*", "PROCTOR_EMULATED_*", PROCTOR_MEMORY_MIN_PERCENT, PROCTOR_WATCHDOG_S, PROCTOR_EXPECT_NVLINK, PROCTOR_GEMM_S]
changes:
  multi_gpu: ["kernels/*"]
  only:
    - {paths: ["docs/*", "*.md"], keep: [CPU-Build]}
