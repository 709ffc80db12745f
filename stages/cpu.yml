version: 1
stages:
  - {name: CPU-Build, run: [./dev, build], inputs: {env: [CC, CXX, CUDACXX]}}
  - {name: CPU-Emulated-Kernels, list: emulated, timeout_s: 120, needs: [CPU-Build]}
