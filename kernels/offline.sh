#!/bin/sh
# Builds and runs the suite on a GPU machine that has no network and no Proctor.
set -eu
kernels=$(cd "$(dirname "$0")" && pwd)

usage() {
  cat >&2 <<'END'
usage: offline.sh pack ARCHIVE.tar.gz [CATCH_HPP]          bundle kernels/ with Catch2 2's single header
       offline.sh run [BUILD_FOLDER [CMAKE_OPTION...]]     build for this machine's GPUs and run every test
       offline.sh accept [BUILD_FOLDER [CMAKE_OPTION...]]  build, and run only node acceptance
END
  exit 2
}

pack() {
  archive=$1
  header=${2:-/usr/include/catch2/catch.hpp}
  if [ ! -f "$header" ]; then
    echo "error: $header does not exist; give the path of Catch2 2's catch.hpp" >&2
    exit 2
  fi
  staging=$(mktemp -d)
  trap 'rm -r "$staging"' EXIT
  mkdir -p "$staging/proctor-kernels/bundled/catch2"
  cp -R "$kernels/." "$staging/proctor-kernels"
  cp "$header" "$staging/proctor-kernels/bundled/catch2/catch.hpp"
  if [ -f "$kernels/../LICENSE" ]; then
    cp "$kernels/../LICENSE" "$staging/proctor-kernels"
  fi
  tar -czf "$archive" -C "$staging" proctor-kernels
  echo "On the GPU machine: tar -xzf $(basename "$archive") && proctor-kernels/offline.sh run"
}

build() {
  if [ -d "$kernels/bundled" ]; then
    set -- -DPROCTOR_CATCH2_HEADERS="$kernels/bundled" "$@"
  fi
  cmake -S "$kernels" -B "$folder" -DPROCTOR_CUDA=ON "$@" || exit 2
  cmake --build "$folder" --target kernels_for_gpus --parallel "$(nproc)" || exit 2
}

# Sets `gpus` to the GPU indices, one per line. If no GPU is found it uses GPU 0, so that the tests fail with CUDA's own
# error.
find_gpus() {
  listing=
  if [ -n "${CUDA_VISIBLE_DEVICES:-}" ]; then
    gpus=$(echo "$CUDA_VISIBLE_DEVICES" | tr , '\n')
    return
  fi
  # A GPU that has fallen off the bus appears in this list as an error message. No test would notice that it is missing.
  if command -v nvidia-smi >/dev/null; then
    if ! listing=$(timeout -k 10 60 nvidia-smi --query-gpu=index --format=csv,noheader 2>&1) ||
      echo "$listing" | grep -q 'Unable to determine the device handle'; then
      echo "FAILED   nvidia-smi cannot list every GPU"
      echo "$listing" | sed 's/^/         /'
      failed=$((failed + 1))
    fi
  fi
  gpus=$(echo "$listing" | grep -x '[0-9][0-9]*' || echo 0)
}

# usage: run_tests BINARY TAG GPUS GPU_COUNT
run_tests() {
  echo "== $1 $2 on GPU $3"
  names=$("$kernels/test-names.sh" "$folder/$1" "$2")
  if [ -z "$names" ]; then
    echo "FAILED   $1 cannot list its tests"
    failed=$((failed + 1))
  fi
  for name in $names; do
    log=$folder/logs/$name.$(echo "$3" | cut -d , -f 1 | tr / _).log
    status=0
    CUDA_VISIBLE_DEVICES=$3 PROCTOR_GPUS=$4 timeout -k 10 600 "$folder/$1" "$name" >"$log" 2>&1 || status=$?
    if [ "$status" = 0 ] && grep -q '^All tests passed' "$log"; then
      echo "passed   $name"
      sed -n 's/^proctor-metric:/        /p' "$log"
      passed=$((passed + 1))
    elif [ "$status" = 77 ]; then
      echo "skipped  $name: $(sed -n 's/^SKIPPED: //p' "$log")"
      skipped=$((skipped + 1))
    elif [ "$status" = 78 ]; then
      echo "FAILED   $name: $(sed -n 's/^error: //p' "$log")"
      failed=$((failed + 1))
    else
      echo "FAILED   $name (status $status; $log)"
      tail -n 12 "$log" | sed 's/^/         /'
      failed=$((failed + 1))
    fi
  done
}

# It prints its report as it runs, and ends itself if a GPU hangs.
run_acceptance() {
  echo "== node acceptance on GPU $all"
  log=$folder/logs/node_acceptance.log
  rm -f "$folder/logs/node_acceptance.txt"
  {
    status=0
    CUDA_VISIBLE_DEVICES=$all PROCTOR_GPUS=$count PROCTOR_OUTPUT=$folder/logs \
      "$folder/acceptance" node_acceptance 2>&1 || status=$?
    echo "exit status $status"
  } | tee "$log"
  if [ "$(tail -n 1 "$log")" = "exit status 0" ] && grep -q '^All tests passed' "$log"; then
    echo "passed   node_acceptance"
    passed=$((passed + 1))
  else
    echo "FAILED   node_acceptance ($log)"
    failed=$((failed + 1))
  fi
}

prepare() {
  folder=${1:-build-kernels}
  [ $# = 0 ] || shift
  build "$@"
  mkdir -p "$folder/logs"
  passed=0 skipped=0 failed=0
  export CUDA_DEVICE_ORDER="${CUDA_DEVICE_ORDER:-PCI_BUS_ID}" # as nvidia-smi numbers them
  find_gpus
  count=$(echo "$gpus" | wc -l)
  all=$(echo "$gpus" | paste -sd ,)
}

summarise() {
  echo "$passed passed, $skipped skipped, $failed failed"
  [ "$failed" = 0 ] && [ "$passed" -gt 0 ]
}

accept() {
  prepare "$@"
  run_acceptance
  summarise
}

run() {
  prepare "$@"
  for gpu in $gpus; do
    run_tests gpu '[gpu]' "$gpu" 1
  done
  if [ "$count" -lt 2 ]; then
    echo "not run  the tests of several GPUs: there is no second one"
  else
    run_tests gpu '[multi_gpu]' "$all" "$count"
    if [ -x "$folder/nccl" ]; then
      run_tests nccl '[multi_gpu]' "$all" "$count"
    else
      echo "not run  the collectives: NCCL was not found (set NCCL_HOME)"
    fi
  fi
  if [ "$count" -lt 2 ] || [ -x "$folder/nccl" ]; then
    run_acceptance
  else
    echo "not run  node acceptance: it needs NCCL"
  fi
  summarise
}

case ${1:-}:$# in
  pack:2 | pack:3) shift && pack "$@" ;;
  run:*) shift && run "$@" ;;
  accept:*) shift && accept "$@" ;;
  *) usage ;;
esac
