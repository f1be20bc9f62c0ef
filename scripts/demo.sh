#!/usr/bin/env bash
# Installs missing packages, builds swsim, and compares ResNet-50 with and without fusion.
# Options go to `swsim compare`, as in: scripts/demo.sh --html resnet50.html
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

"$root/scripts/packages.sh" build
"$root/scripts/build.sh" swsim >&2
exec "$root/build/swsim" compare resnet50 "$@"
