#!/bin/sh
# usage: expect.sh passes|skips|does-not-fit|fails PATTERN COMMAND...
# Succeeds if COMMAND ends in the given way and its output matches PATTERN, an extended regular expression. Each run of
# white space in the output counts as one space.
set -u
wanted=$1
pattern=$2
shift 2

# The sanitizers of GCC 12 cannot start under the wide address randomisation of recent kernels.
if setarch -R true 2>/dev/null; then
  set -- setarch -R "$@"
fi

output=$("$@" 2>&1)
status=$?
printf '%s\n' "$output"

case $status in
  0) outcome=passes ;;
  77) outcome=skips ;;
  78) outcome=does-not-fit ;;
  *) outcome=fails ;;
esac
if [ "$outcome" != "$wanted" ]; then
  echo "expected a command that $wanted, but it $outcome (status $status)"
  exit 1
fi
if ! printf '%s' "$output" | tr -s '[:space:]' ' ' | grep -Eq -- "$pattern"; then
  echo "the output does not match: $pattern"
  exit 1
fi
