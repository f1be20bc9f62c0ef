#!/usr/bin/env bash
# Measures the simulator's own speed, and fast mode against exact, as docs/speed.md reports them.
#   scripts/benchmark.sh [time] [batch] [rate] [check] [modes] [modes-32] [modes-32-resnet]
# The default is all but the last two, which run exact mode for minutes.
# SWSIM names a program to measure instead of building one.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

if [ -z "${SWSIM:-}" ]; then
  "$root/scripts/packages.sh" build >&2
  "$root/scripts/build.sh" swsim >&2
fi
exec python3 "$root/scripts/benchmark.py" "${SWSIM:-$root/build/swsim}" "${SWSIM_SHARED:-$root/../shared}" "$@"
