#!/usr/bin/env bash
# Checks format and runs the linters.
#   scripts/lint.sh                            everything
#   scripts/lint.sh sim/run tests/sim/run      only these folders
set -euo pipefail
cd "$(dirname "$0")/.."

folders=("${@%/}")
[ $# -gt 0 ] || folders=(.)
jobs=${SWSIM_JOBS:-$(nproc)}
status=0

# Prints the sources below the chosen folders that match a pattern, each ended by a null.
sources() {
  find "${folders[@]}" \( -path './build*' -o -name .git \) -prune -o -type f -regex "$1" -print0
}

# clang-tidy reads each target's unity file, so the heavy headers are parsed once a target.
# Largest first, so that no core is left with a long job at the end.
tidy_units() {
  local folder
  for folder in "${folders[@]}"; do
    find "build/lint/$folder" -name 'unity_*_cxx.cxx' -printf '%s %p\0' 2>/dev/null || true
  done | sort -zrn | cut -zd' ' -f2-
}

echo "clang-format"
sources '.*\.\(cpp\|h\)' | xargs -0 -r clang-format --dry-run --Werror || status=1

echo "shellcheck"
sources '.*\(\.sh\|/\.ci/run\)' | xargs -0 -r shellcheck --external-sources || status=1

mapfile -d '' python < <(sources '.*\.py')
if [ ${#python[@]} -gt 0 ]; then
  echo "flake8, mypy"
  flake8 "${python[@]}" || status=1
  mypy --cache-dir build/lint/mypy "${python[@]}" || status=1
fi

echo "clang-tidy"
cmake -S . -B build/lint -DCMAKE_UNITY_BUILD=ON --log-level=WARNING >/dev/null
tidy_units | xargs -0 -r -n 1 -P "$jobs" clang-tidy -p build/lint --config-file=.clang-tidy --quiet \
  2> >(grep -v ' generated\.$' >&2) || status=1

exit $status
