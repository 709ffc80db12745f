#!/bin/sh
# usage: unavailable.sh optional|required REASON
# Stands for a check that could not be built. In CI a required one fails.
if [ "$1" = required ] && [ "${CI:-}" = true ]; then
  echo "FAILED: $2"
  exit 1
fi
echo "SKIPPED: $2"
exit 77
