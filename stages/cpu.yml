version: 1
stages:
  # The stages that need this build run on several kinds of GPU, and the AnyGPU stages on any kind.
  - {name: CPU-Build, run: [./dev, build, all-gpus], inputs: {env: [CC, CXX, CUDACXX, PROCTOR_CUDA_ARCHITECTURES]}}
  - {name: CPU-Emulated-Kernels, list: emulated, timeout_s: 120, needs: [CPU-Build]}
