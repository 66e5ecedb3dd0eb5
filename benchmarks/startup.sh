#!/usr/bin/env bash
# benchmarks/startup.sh: the compile time and start-up time of the first program, as Markdown.
#   CXX, CXXFLAGS   the compiler (c++), and flags to add to -std=c++20 -O2
#   RUNS            the runs of each program in each state of the caches (3); medians are printed
#   COMPILES        the compilations of each program (1); medians are printed
#   CLSAFE_DEVICE   the device, for all programs
# The caches of clsafe and of the drivers are kept in a temporary folder. Needs bash 5.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

here=$(cd "$(dirname "$0")" && pwd)
runs=${RUNS:-3}
compiles=${COMPILES:-1}
if [[ ! $runs =~ ^[1-9][0-9]*$ || ! $compiles =~ ^[1-9][0-9]*$ ]]; then
    echo "startup.sh: RUNS and COMPILES take a positive whole number" >&2
    exit 2
fi
read -ra compiler <<<"${CXX:-c++} -std=c++20 -O2 ${CXXFLAGS:-}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# record SERIES MICROSECONDS
record() { awk -v us="$2" 'BEGIN { print us / 1000 }' >>"$work/$1.ms"; }
median() { sort -g "$work/$1.ms" | awk '{ v[NR] = $1 } END { printf "%.1f", (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'; }
ratio() { awk -v a="$(median "$1")" -v b="$(median "$2")" 'BEGIN { printf "%.2f", a / b }'; }

# compile OBJECT SOURCE [flag...]
compile() {
    local start=${EPOCHREALTIME/./}
    "${compiler[@]}" -I"$here/../include" "${@:3}" -c "$here/startup/first_$2.cpp" -o "$work/$1.o"
    record "compile_$1" $((${EPOCHREALTIME/./} - start))
}

for ((i = 0; i < compiles; ++i)); do
    compile clsafe clsafe
    compile separate clsafe -DCLSAFE_SEPARATE_COMPILATION
    compile clhpp clhpp
    compile compute compute
done
for program in clsafe clhpp; do
    "${compiler[@]}" "$work/$program.o" -o "$work/$program" -lOpenCL -pthread
done

cat <<EOF
|Compile, $("${compiler[0]}" --version | sed -n 1p), -O2|ms|against Boost.Compute|
|-|-:|-:|
|clsafe, header-only|$(median compile_clsafe)|$(ratio compile_clsafe compile_compute)|
|clsafe, CLSAFE_SEPARATE_COMPILATION|$(median compile_separate)|$(ratio compile_separate compile_compute)|
|CLHPP|$(median compile_clhpp)|$(ratio compile_clhpp compile_compute)|
|Boost.Compute|$(median compile_compute)|1.00|

EOF

# start PROGRAM STATE: one run. The clock stops when the result's line arrives, not at exit.
device=
start() {
    local driver=$work/$1.driver own=$work/$1.own begin arrived build name
    [[ $2 == cached || $2 == driver_only ]] || rm -rf "$driver"
    [[ $2 == cached || $2 == clsafe_only ]] || rm -rf "$own"
    mkdir -p "$driver"
    begin=${EPOCHREALTIME/./}
    XDG_CACHE_HOME=$driver POCL_CACHE_DIR=$driver/pocl CUDA_CACHE_PATH=$driver/nvidia NEO_CACHE_DIR=$driver \
        CLSAFE_CACHE_DIR=$own "$work/$1" "$device" | {
        read -r build name
        arrived=${EPOCHREALTIME/./}
        record "start_$1_$2" $((arrived - begin))
        echo "$build" >>"$work/build_$1_$2.ms"
        echo "$name" >"$work/device"
    } || {
        echo "startup.sh: the $1 program failed, or gave a wrong result" >&2
        exit 1
    }
}

# An unreported run of each brings the driver's files into memory, and clsafe's names the device.
start clsafe unreported
device=$(<"$work/device")
start clhpp unreported

# The cold run fills the caches. Each later state empties at most one, and its run fills it again.
for ((i = 0; i < runs; ++i)); do
    for state in cold cached; do
        start clsafe $state
        start clhpp $state
    done
    start clsafe driver_only
    start clsafe clsafe_only
done

# row TITLE CLSAFE_STATE CLHPP_STATE
row() {
    printf '|%s|' "$1"
    for what in start build; do
        printf '%s|' "$(median "${what}_clsafe_$2")" "$(median "${what}_clhpp_$3")" \
            "$(ratio "${what}_clsafe_$2" "${what}_clhpp_$3")"
    done
    echo
}

cat <<EOF
Device: $device. Milliseconds to the first result: from process start, and from the start of the build.

|Warm caches|start: clsafe|CLHPP|ratio|build: clsafe|CLHPP|ratio|
|-|-:|-:|-:|-:|-:|-:|
$(row none cold cold)
$(row "the driver's" driver_only cached)
$(row "clsafe's" clsafe_only cold)
$(row both cached cached)

clsafe's cache makes its build $(ratio build_clsafe_cold build_clsafe_clsafe_only)x faster when the driver's is empty, \
and $(ratio build_clsafe_driver_only build_clsafe_cached)x when it is warm.
EOF
