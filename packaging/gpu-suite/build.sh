#!/bin/sh
# Builds the GPU tests of an installed suite for every architecture, unless they were installed as binaries.
# usage: build.sh [CMAKE_OPTION...]     if an option is given, it always builds
set -eu
cd "$(dirname "$0")"

# A copy that has been built once is built every time, so that a change to its sources is tested.
if [ $# = 0 ] && [ -x build/kernels/gpu ] && [ ! -f build/kernels/CMakeCache.txt ]; then
  echo "The GPU tests are installed built."
  exit 0
fi
if [ ! -w build/kernels ]; then
  echo "error: the GPU tests have to be built, and this folder is read-only;" \
    "run the suite in a copy: cp -r '$PWD' gpu-suite" >&2
  exit 1
fi
if ! command -v cmake >/dev/null; then
  echo "error: building the GPU tests needs cmake, make, g++, Catch2 and the CUDA Toolkit" >&2
  exit 1
fi
if [ ! -f build/kernels/CMakeCache.txt ]; then
  rm -f build/kernels/acceptance build/kernels/gpu build/kernels/nccl # an installed binary must not remain if it cannot be rebuilt here
  set -- -DPROCTOR_CUDA_ARCHITECTURES="${PROCTOR_CUDA_ARCHITECTURES:-all}" "$@" # CMake remembers the last of these
fi
cmake -S kernels -B build/kernels -DPROCTOR_CUDA=ON "$@"
cmake --build build/kernels --target kernels_for_gpus --parallel "$(nproc)"
