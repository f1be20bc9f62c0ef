#!/usr/bin/env bash
# Installs missing packages, builds everything and runs all tests. Options go to ctest, as in -R sweep.
# SWSIM_WERROR=ON makes compiler warnings errors.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh build athread test
scripts/build.sh all -DSWSIM_TESTS=ON -DSWSIM_WERROR="${SWSIM_WERROR:-OFF}"
status=0
ctest --test-dir build --output-on-failure --no-tests=error --parallel "${SWSIM_JOBS:-$(nproc)}" "$@" || status=$?
grep -h 'SKIPPED' build/Testing/Temporary/LastTest.log | sort -u || true
exit $status
