#!/usr/bin/env bash
# Runs tests under the sanitizers, each sanitizer in a build folder of its own.
#   sanitize.sh unit      the unit tests under AddressSanitizer and UBSan
#   sanitize.sh address   the unit and end-to-end tests under AddressSanitizer and UBSan
#   sanitize.sh thread    the unit tests and the server's end-to-end tests under ThreadSanitizer
#   sanitize.sh           address, then thread
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
source scripts/packages.sh
source scripts/configure.sh

# sanitize NAME FLAGS [END-TO-END TESTS]
# The sanitizers write their reports to files. Otherwise a test that expects a failure could pass because of
# a sanitizer's error.
sanitize() {
  local folder=$PWD/build/sanitize-$1 flags=$2 reports status=0 targets=(unit_tests)
  shift 2
  if (($# > 0)); then targets+=(proctor sample_tests); fi
  configure "$folder" -DPROCTOR_KERNELS=OFF -DPROCTOR_STATIC_AGENT=OFF -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_CXX_FLAGS="-O0 -g1 -D_GLIBCXX_ASSERTIONS -w $flags"
  ninja -C "$folder" -j "$(nproc)" "${targets[@]}"
  reports=$(mktemp -d)
  chmod 1777 "$reports"
  export ASAN_OPTIONS=log_path=$reports/address UBSAN_OPTIONS=log_path=$reports/undefined:print_stacktrace=1
  export TSAN_OPTIONS=log_path=$reports/thread
  "$folder/tests/unit_tests" || status=1
  if (($# > 0)); then PROCTOR_BUILD=$folder "$(python_with pytest)" -m pytest "$@" || status=1; fi
  if ! rmdir "$reports" 2>/dev/null; then
    tail -n +1 "$reports"/* >&2
    status=1
  fi
  return "$status"
}

address_flags='-fsanitize=address,undefined -fno-sanitize-recover=all'
address() { sanitize address "$address_flags" tests/e2e; }
thread() { sanitize thread -fsanitize=thread tests/e2e/test_bot_*.py tests/e2e/test_reports.py; }

case ${1:-} in
  unit) sanitize address "$address_flags" ;;
  address) address ;;
  thread) thread ;;
  "")
    address
    thread
    ;;
  *)
    echo "sanitize: choose unit, address or thread" >&2
    exit 2
    ;;
esac
