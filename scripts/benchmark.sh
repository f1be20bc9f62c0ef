#!/usr/bin/env bash
# Measures the simulator's own speed, and fast mode against exact, as docs/speed.md reports them.
#   scripts/benchmark.sh [PART...]
# The default parts are: release cores llama step points pairs. `points` and `pairs` take about ten minutes each.
# Others: time batch rate athread check modes modes-32.
# SWSIM names a program to measure instead of building one, and SWSIM_RELEASE a build of release e100a99.
# SWSIM_POINTS and SWSIM_PAIRS make those two parts shorter than 100000 and 100.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
release=e100a99

if [ -z "${SWSIM:-}" ]; then
  "$root/scripts/packages.sh" build >&2
  "$root/scripts/build.sh" swsim >&2
fi
if [ -z "${SWSIM_RELEASE:-}" ] && [[ $# -eq 0 || " $* " == *" release "* ]]; then
  sources=$root/build/release-$release
  mkdir -p "$sources"
  git -C "$root" archive $release | tar -x -C "$sources"
  "$sources/scripts/build.sh" swsim >&2
  export SWSIM_RELEASE=$sources/build/swsim
fi
exec python3 "$root/scripts/benchmark.py" "${SWSIM:-$root/build/swsim}" "${SWSIM_SHARED:-$root/../shared}" "$@"
