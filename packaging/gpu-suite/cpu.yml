# Replaces the checkout's stages/cpu.yml in an installation. The emulation is always installed as a binary, so CPU-Build
# runs only when a stage with GPUs needs it.
version: 1
stages:
  - {name: CPU-Build, run: [./build.sh], on_demand: true}
  - {name: CPU-Emulated-Kernels, list: emulated, timeout_s: 120}
