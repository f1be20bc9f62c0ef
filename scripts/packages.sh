#!/usr/bin/env bash
# Installs the missing packages of each named set, on Debian 12 or Ubuntu 24.04.
#   scripts/packages.sh build [athread] [test] [lint]
set -euo pipefail

# "a|b" is satisfied by either, and the first that the distribution has is installed.
build=(g++ make ninja-build ccache cmake pkg-config libsystemc-dev libcereal-dev libyaml-cpp-dev libspdlog-dev libfmt-dev
  'libboost-json1.81-dev|libboost-json1.83-dev|libboost-json-dev'
  'libboost-program-options1.81-dev|libboost-program-options1.83-dev|libboost-program-options-dev'
  libonnx-dev libprotobuf-dev libeigen3-dev zlib1g-dev coinor-cbc libjs-vega nodejs)
test=('libcatch2-dev|catch2' librapidcheck-dev libonnx-testdata python3 dpkg-dev file git librsvg2-bin
  python3-pandas python3-onnx python3-pip python3-setuptools python3-wheel python3-nbclient python3-ipykernel
  slurmctld slurmd slurm-client munge)
athread=(clang-14 llvm-14-dev binutils make time)
lint=(clang clang-format clang-tidy libclang-rt-dev shellcheck flake8 mypy)

# Ubuntu has Chromium only as a snap. Without a browser, the tests of the pages report a skip.
if grep -qs '^ID=debian' /etc/os-release; then test+=(chromium fonts-dejavu-core); fi

wanted=()
for set in "$@"; do
  case $set in
    build) wanted+=("${build[@]}") ;;
    athread) wanted+=("${athread[@]}") ;;
    test) wanted+=("${test[@]}") ;;
    lint) wanted+=("${lint[@]}") ;;
    *) echo "packages.sh: no set is called '$set'; there are build, athread, test and lint" >&2 && exit 2 ;;
  esac
done

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt-get. Assuming that the equivalents of these are installed: ${wanted[*]}" >&2
  exit 0
fi

installed() { dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed; }
available() { LC_ALL=C apt-cache policy "$1" | grep 'Candidate: [0-9]' >/dev/null; }

# first TEST "a|b": prints the first alternative that passes the test.
first() {
  local names name
  IFS='|' read -ra names <<<"$2"
  for name in "${names[@]}"; do
    if "$1" "$name"; then echo "$name" && return; fi
  done
  return 1
}

missing=()
for package in "${wanted[@]}"; do
  first installed "$package" >/dev/null || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3)
if [ "$(id -u)" -ne 0 ]; then
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing and there is no sudo. As root, run: $0 $*" >&2
    exit 1
  fi
  apt=(sudo "${apt[@]}")
fi

"${apt[@]}" -qq update || echo "Could not refresh every package list; going on with those at hand." >&2
names=()
for package in "${missing[@]}"; do
  names+=("$(first available "$package" || echo "${package%%|*}")")
done
echo "Installing ${names[*]}" >&2
if ! "${apt[@]}" install -y -qq --no-install-recommends --no-remove "${names[@]}" >&2; then
  echo "Installation failed. This script removes nothing, so if a package such as an older Boost is in the way," \
    "run: apt-get install ${names[*]}" >&2
  exit 1
fi
