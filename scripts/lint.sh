#!/usr/bin/env bash
# Every check of ./dev lint; with --format, applies clang-format instead.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
source scripts/packages.sh
source scripts/configure.sh

llvm_tool() {
  local version
  for version in -16 -17 -18 -19 -20 ""; do
    if [[ $("$1$version" --version 2>/dev/null) =~ version\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 16)); then
      echo "$1$version"
      return
    fi
  done
  echo "lint: needs $1 16 or later" >&2
  return 1
}

# The released samples must stay as they were written, so they are left out.
files() {
  local file
  git ls-files --cached --others --exclude-standard "$@" ':!tests/samples' | while read -r file; do
    if [[ -f $file ]]; then echo "$file"; fi
  done
}

mapfile -t cxx < <(files '*.cpp' '*.hpp' '*.cu' '*.cuh')
clang_format=$(llvm_tool clang-format)
if [[ ${1:-} == --format ]]; then exec "$clang_format" -i "${cxx[@]}"; fi

mapfile -t shell < <(files dev .ci/run '*.sh')
mapfile -t python < <(files '*.py')
mapfile -t shipped_python < <(files 'src/*.py')
clang_tidy=$(llvm_tool clang-tidy)
failed=()
check() {
  echo "lint: $1"
  "${@:2}" || failed+=("$1")
}

check clang-format "$clang_format" --dry-run -Werror "${cxx[@]}"
check shellcheck shellcheck --external-sources "${shell[@]}"
check flake8 "$(python_with flake8)" -m flake8 "${python[@]}"
check mypy "$(python_with mypy)" -m mypy "${shipped_python[@]}"
# With a folder of its own, the lint can run beside a build.
configure build-lint -DPROCTOR_WERROR="${CI:-OFF}"
check clang-tidy env GLIBC_TUNABLES=glibc.malloc.hugetlb=1 python3 scripts/tidy.py "$clang_tidy" build-lint

if ((${#failed[@]} > 0)); then
  echo "lint: failed: ${failed[*]}" >&2
  exit 1
fi
echo "lint: clean"
