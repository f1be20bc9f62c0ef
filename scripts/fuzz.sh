#!/usr/bin/env bash
# Fuzzes the project's parsers under AddressSanitizer and UndefinedBehaviorSanitizer.
#   scripts/fuzz.sh                      the short run that CI makes
#   scripts/fuzz.sh RUNS SEED [FORMAT]   another; the same numbers give the same inputs
set -euo pipefail
cd "$(dirname "$0")/.."

folder=build/fuzz
# Without optimisation the build takes a fraction of the time, and no check is optimised away. AddressSanitizer
# catches null and wild pointers itself; leaving out the other's checks for them, and calling its own rather
# than inlining them, halves the build again.
flags=(-O0 -g1 -D_GLIBCXX_ASSERTIONS '-fsanitize=address,undefined,float-cast-overflow' -fno-sanitize-recover=all
  '-fno-sanitize=vptr,null,alignment,pointer-overflow' --param=asan-instrumentation-with-call-threshold=0)
cmake -S . -B "$folder" --log-level=WARNING -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_UNITY_BUILD=ON \
  -DCMAKE_CXX_FLAGS="${flags[*]}" >/dev/null
cmake --build "$folder" --target swsim_fuzz --parallel "${SWSIM_JOBS:-$(nproc)}"

rm -rf "$folder/inputs"
mkdir "$folder/inputs"
if ! ASAN_OPTIONS=handle_abort=1:max_allocation_size_mb=2048 UBSAN_OPTIONS=print_stacktrace=1 \
  SYSTEMC_DISABLE_COPYRIGHT_MESSAGE=1 \
  "$folder/tests/swsim_fuzz" "$folder/inputs" "${1:-300}" "${2:-1}" "${@:3}"; then
  echo "The fuzzer failed. The input, if one was being read, is in $folder/inputs." >&2
  exit 1
fi
