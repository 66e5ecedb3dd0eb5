#!/usr/bin/env bash
# benchmarks/source_cost.sh: the compile time that a 12 KB source of 25 kernels adds, as Markdown.
#   CXX        the compiler (c++)
#   COMPILES   the compilations of each program (9); the shortest counts
set -euo pipefail
export LC_ALL=C

here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

kernel() {
    cat <<EOF
// Step $1: blends two rows, and clamps the result.
float mix$1(float a, float b, float t) { return a + (b - a) * t; }
__kernel void k$1(int n, float t, __global const float* a, __global const float* b, __global float* out) {
    const size_t i = get_global_id(0);
    float sum = 0;
    for (int j = 0; j < n; ++j) {
        const float x = a[i * n + j], y = b[i * n + j];
        sum += clamp(mix$1(x, y, t), 0.0f, $1.0f);
    }
    /* One value for each row. */
    out[i] = sum + $1;
}
EOF
}

# program NAME USED KERNEL: launches the first USED kernels. In KERNEL, %s is a kernel's number.
program() {
    {
        echo '#include <clsafe/clsafe.hpp>'
        echo "inline constexpr clsafe::source code = R\"($(for i in {1..25}; do kernel "$i"; done))\";"
        echo 'void run(const clsafe::queue& q, const clsafe::program& p, const clsafe::buffer<float>& a,'
        echo '         clsafe::buffer<float>& out) {'
        echo '    clsafe::program{q, code};'
        # shellcheck disable=SC2059
        printf "    $3(2, 4, 0.5f, a, a, out);\n" $(seq "$2")
        echo '}'
    } >"$work/$1.cpp"
}

for used in 1 25; do
    program "read$used" $used 'clsafe::kernel_from<code, "k%s">{q}'
    program "unread$used" $used 'clsafe::any_kernel{p, "k%s"}'
done

echo "|$("${CXX:-c++}" --version | sed -n 1p): seconds added|1 kernel|25 kernels|25, with the code of 24 more launches|"
echo '|-|-:|-:|-:|'
for level in -O0 -O2; do
    for ((i = 0; i < ${COMPILES:-9}; ++i)); do
        for name in read1 unread1 read25 unread25; do
            start=${EPOCHREALTIME/./}
            "${CXX:-c++}" -std=c++20 $level -DCLSAFE_SEPARATE_COMPILATION -I"$here/../include" \
                -c "$work/$name.cpp" -o "$work/object.o"
            echo "$name $((${EPOCHREALTIME/./} - start))"
        done
    done | awk -v level=$level '!($1 in t) || $2 / 1e6 < t[$1] { t[$1] = $2 / 1e6 }
        END { printf "|%s|%.2f|%.2f|%.2f|\n", level, t["read1"] - t["unread1"], t["read25"] - t["unread25"],
                     t["read25"] - t["unread1"] }'
done
