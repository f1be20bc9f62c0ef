#!/usr/bin/env bash
# Installs missing packages, builds swsim, and runs the athread program of docs/examples/athread.
# Options go to `swsim athread`, as in: scripts/athread-demo.sh --html matvec.html
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

"$root/scripts/packages.sh" build athread
"$root/scripts/build.sh" swsim >&2
cp -rT "$root/docs/examples/athread" "$root/build/athread-example"
exec "$root/build/swsim" athread "$@" -- make --no-print-directory -C "$root/build/athread-example" run
