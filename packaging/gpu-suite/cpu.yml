# Takes the place of the checkout's stages/cpu.yml. The emulation is always installed built, so only the stages
# with GPUs pull the step in.
version: 1
stages:
  - {name: CPU-Build, run: [./build.sh], on_demand: true}
  - {name: CPU-Emulated-Kernels, list: emulated, timeout_s: 120}
