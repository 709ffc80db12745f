#!/bin/sh
# usage: offline_with_gpus.sh STATUS LINE...
# Runs offline.sh against mocks: every test passes, and nvidia-smi prints the LINEs and exits with STATUS.
# COMMAND replaces `run`, and node acceptance exits with ACCEPTANCE_STATUS.
set -eu
mocks=$(mktemp -d)
trap 'rm -r "$mocks"' EXIT

mock() {
  printf '#!/bin/sh\n%s\n' "$2" >"$mocks/$1"
  chmod +x "$mocks/$1"
}

mock nvidia-smi "cat '$mocks/listing'; exit $1"
shift
printf '%s\n' "$@" >"$mocks/listing"
mock cmake true
mock gpu "case \$1 in --*) echo a_test ;; *) echo All tests passed ;; esac"
mock acceptance "echo \"report on \$PROCTOR_GPUS GPUs\"; echo All tests passed; exit ${ACCEPTANCE_STATUS:-0}"
PATH=$mocks:$PATH "$(dirname "$0")/../offline.sh" "${COMMAND:-run}" "$mocks"
