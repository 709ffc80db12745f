#!/bin/sh
# usage: unavailable.sh optional|required REASON
# Runs in place of a check that could not be built. It skips, except that a required check fails in CI.
if [ "$1" = required ] && [ "${CI:-}" = true ]; then
  echo "FAILED: $2"
  exit 1
fi
echo "SKIPPED: $2"
exit 77
