#!/bin/sh
# usage: lists_agree.sh LISTS_FOLDER BINARY
# Checks that every test of BINARY is in some list, and that every entry for BINARY names one of its tests.
set -eu
lists=$1
binary=$2
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

"$(dirname "$0")/../test-names.sh" "$binary" | sort >"$scratch/in-binary"
sed -n "s|^ *- kernels/$(basename "$binary")::\([^ ]*\).*|\1|p" "$lists"/*.yml | sort -u >"$scratch/in-lists"
test -s "$scratch/in-binary"
diff -u "$scratch/in-binary" "$scratch/in-lists"
