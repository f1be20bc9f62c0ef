#!/usr/bin/env bash
# Configures build/ and builds one target, on as many cores as the memory allows.
#   scripts/build.sh TARGET [CMAKE_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."

# The largest unity files take about 1 GB to compile.
by_memory=$(awk '/^MemTotal/ {print int($2 / 1200000)}' /proc/meminfo)
jobs=$(($(nproc) < by_memory ? $(nproc) : by_memory))

# CMake reads these only for a new build folder, so one that was configured otherwise keeps working.
export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER-ccache}
cmake -B build --log-level=WARNING "${@:2}"
cmake --build build --target "$1" --parallel "${SWSIM_JOBS:-$((jobs > 1 ? jobs : 1))}"
