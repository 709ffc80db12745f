#!/usr/bin/env bash
# Runs one fuzz target of tests/fuzz, or each in turn, under AddressSanitizer and UBSan.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
source scripts/packages.sh

known=(tests/fuzz/*_fuzz.cpp)
known=("${known[@]##*/}")
known=("${known[@]%_fuzz.cpp}")
wanted=${1:-all}
seconds=${2:-300}
if [[ " all ${known[*]} " != *" $wanted "* || $wanted == *' '* || ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  cat >&2 <<TEXT
usage: ./dev fuzz [TARGET] [SECONDS] [LIBFUZZER ARGUMENTS]
TARGET is one of: all ${known[*]}. Each runs for SECONDS, by default 300.
TEXT
  exit 2
fi
shift $(($# < 2 ? $# : 2))
targets=("$wanted")
if [[ $wanted == all ]]; then targets=("${known[@]}"); fi

# A clang without its runtime libraries compiles the targets, but cannot link them.
clang_with_libfuzzer() {
  local clang
  for clang in clang++-{16..20} clang++; do
    if [[ $("$clang" -dumpversion 2>/dev/null) =~ ^([0-9]+) ]] && ((BASH_REMATCH[1] >= 16)) &&
      compgen -G "$("$clang" -print-resource-dir)/lib/*/libclang_rt.fuzzer*.a" >/dev/null; then
      echo "$clang"
      return
    fi
  done
  return 1
}

need_packages "${build_packages[@]}"
if ! clang_with_libfuzzer >/dev/null; then
  need_packages 'clang-16|clang-17|clang-18|clang-19' \
    'libclang-rt-16-dev|libclang-rt-17-dev|libclang-rt-18-dev|libclang-rt-19-dev'
fi
if ! clang=$(clang_with_libfuzzer); then
  echo "fuzz: needs clang 16 or later, and the libclang-rt of the same version" >&2
  exit 1
fi

folder=build/fuzz
flags=(
  -O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS
  '-fsanitize=fuzzer-no-link,address,undefined' -fno-sanitize-recover=all
)
cmake -S . -B "$folder" -G Ninja --log-level=NOTICE -DCMAKE_CXX_COMPILER="$clang" -DCMAKE_BUILD_TYPE=Fuzz \
  -DCMAKE_CXX_FLAGS="${flags[*]}" -DPROCTOR_FUZZ=ON -DPROCTOR_KERNELS=OFF >&2
ninja -C "$folder" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "${targets[@]/%/_fuzz}" >&2

failed=0
for target in "${targets[@]}"; do
  # libFuzzer keeps its corpus in the first folder, for its next run. A slow input is a finding too.
  mkdir -p "$folder/corpus/$target" "$folder/findings/$target"
  log=$folder/$target.log
  if UBSAN_OPTIONS=print_stacktrace=1 "$folder/tests/fuzz/${target}_fuzz" -max_total_time="$seconds" \
    -max_len=4096 -timeout=10 -rss_limit_mb=2048 -artifact_prefix="$folder/findings/$target/" \
    "$folder/corpus/$target" "tests/fuzz/seeds/$target" "$@" 2>"$log"; then
    echo "fuzz: $target: clean. $(grep '^Done' "$log")"
  else
    grep -v '^#[0-9]' "$log" | tail -n 60 >&2
    echo "fuzz: $target: failed; see $log. Once it is fixed, keep the input in tests/fuzz/seeds/$target/"
    failed=1
  fi
done
exit "$failed"
