# shellcheck shell=bash disable=SC2034
# Shared by the tests that drive compilers and CMake. Each gets a scratch folder outside the checkout.
set -euo pipefail
export LC_ALL=C
export CXX=${CXX:-c++}
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Naming /usr/include would put it before the C++ library's own headers.
includes=(-I"$root/include")
for headers in "${OPENCL_INCLUDE_DIR:-/usr/include}" "${CLHPP_INCLUDE_DIR:-/usr/include}"; do
    [[ $headers == /usr/include ]] || includes+=(-isystem "$headers")
done
opencl=${OPENCL_LIBRARY:--lOpenCL}
warnings=(-Wall -Wextra -Wconversion -Wshadow -Wpedantic -Werror)

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

need_program() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}
