#!/usr/bin/env bash
# The whole installation as a user does it: clones this repository, builds and installs it, deletes the clone, and
# then uses what was installed. It compiles everything again, so CI runs only tests/install, which reuses its build.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

git clone --quiet "file://$root" "$scratch/clone"
"$scratch/clone/scripts/packages.sh" build
"$scratch/clone/scripts/build.sh" swsim
cmake --install "$scratch/clone/build" --prefix "$scratch/prefix" >/dev/null
rm -rf "$scratch/clone"

mkdir "$scratch/empty"
cd "$scratch/empty"
"$scratch/prefix/bin/swsim" compare resnet50
cmake -S "$scratch/prefix/share/doc/swsim/docs/examples/own_model" -B build -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build build
build/own_model
