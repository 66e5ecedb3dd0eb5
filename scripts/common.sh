# shellcheck shell=bash
# Shared by the scripts. CLSAFE_BUILD_DIR moves the build folder; CLSAFE_CMAKE_ARGS adds to the configure step.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${CLSAFE_BUILD_DIR:-$root/build}
tools=${XDG_CACHE_HOME:-$HOME/.cache}/clsafe-tools
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}

# shellcheck disable=SC2034
{
    library_packages=(g++ ocl-icd-opencl-dev)
    test_packages=("${library_packages[@]}" cmake make git pkg-config doctest-dev opencl-clhpp-headers
        libboost-dev libclblast-dev)
    benchmark_packages=(libbenchmark-dev libboost-dev)
    compiler_packages=(clang clang-14 clang-19 libc++-19-dev libc++abi-19-dev g++-mingw-w64-x86-64-posix)
}

die() {
    echo "$*" >&2
    exit 1
}

# Installs those of the Debian packages that are missing. On other systems, names them and goes on.
need() {
    if ! command -v apt-get >/dev/null; then
        echo "This needs your system's equivalents of these Debian packages: $*"
        return
    fi
    local package missing=() as_root=()
    for package; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "As root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing with apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# need_conda NAME PACKAGE...: installs packages of conda-forge in $tools/NAME, unless they are there.
need_conda() {
    [[ ! -e $tools/$1/.installed ]] || return 0
    command -v micromamba >/dev/null || die "This needs micromamba, to install ${*:2} from conda-forge."
    echo "Installing ${*:2} from conda-forge in $tools/$1"
    micromamba create -q -y -p "$tools/$1" -c conda-forge "${@:2}"
    touch "$tools/$1/.installed"
}

configure() {
    # shellcheck disable=SC2086
    cmake -S "$root" -B "$build" -DCLSAFE_BUILD_TESTS=ON -DCLSAFE_BUILD_EXAMPLES=ON "$@" ${CLSAFE_CMAKE_ARGS:-}
}

compile() {
    cmake --build "$build" --parallel "$jobs" "$@"
}
