#!/bin/sh
# usage: test-names.sh BINARY [TEST_SPEC]
# Prints the names of a suite's tests, one per line, under Catch2 2 or 3.
set -u
binary=$1
shift
if "$binary" --help | grep -q -- --list-test-names-only; then
  # Version 2 exits with the number of tests.
  "$binary" --list-test-names-only "$@" || true
else
  "$binary" --list-tests --verbosity quiet "$@"
fi
