#!/usr/bin/env bash
# Runs the tests under the sanitizers, each in a build folder of its own: sanitize.sh [address|thread]
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
source scripts/packages.sh

# The reports go to files, since a test that expects a failure would take one for that failure.
sanitize() {
  local folder=$PWD/build/sanitize-$1 flags=$2 reports status=0
  shift 2
  cmake -S . -B "$folder" -G Ninja -DPROCTOR_KERNELS=OFF -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_CXX_FLAGS="-O1 -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS -w $flags" --log-level=NOTICE >/dev/null
  ninja -C "$folder" -j "$(nproc)" proctor unit_tests sample_tests
  reports=$(mktemp -d)
  chmod 1777 "$reports"
  export ASAN_OPTIONS=log_path=$reports/address UBSAN_OPTIONS=log_path=$reports/undefined:print_stacktrace=1
  export TSAN_OPTIONS=log_path=$reports/thread
  "$folder/tests/unit_tests" || status=1
  PROCTOR_BUILD=$folder "$(python_with pytest)" -m pytest "$@" || status=1
  if ! rmdir "$reports" 2>/dev/null; then
    tail -n +1 "$reports"/* >&2
    status=1
  fi
  return "$status"
}

case ${1:-both} in
  address | thread | both) ;;
  *)
    echo "sanitize: choose address or thread" >&2
    exit 2
    ;;
esac
if [[ ${1:-} != thread ]]; then sanitize address '-fsanitize=address,undefined -fno-sanitize-recover=all' tests/e2e; fi
if [[ ${1:-} != address ]]; then sanitize thread -fsanitize=thread tests/e2e/test_bot_*.py tests/e2e/test_reports.py; fi
