// The kernels of kernels/bench, described once for all adapters.
#pragma once

#include <clsafe/clsafe.hpp>

#include <algorithm>
#include <array>
#include <cstddef>

#include "axpy.cl.hpp"
#include "box_blur.cl.hpp"
#include "csr_product.cl.hpp"
#include "grade.cl.hpp"
#include "group_sum.cl.hpp"
#include "inputs.cl.hpp"
#include "jacobi.cl.hpp"
#include "laplace3d.cl.hpp"
#include "naive_gemm.cl.hpp"
#include "naive_transpose.cl.hpp"
#include "remap.cl.hpp"
#include "scramble.cl.hpp"
#include "springs.cl.hpp"

namespace bench {

/// A range whose group size is left to the adapter.
template <std::size_t Dims>
using extent = std::array<std::size_t, Dims>;

/// A 1-D range with a stated group size that divides it.
struct grouped {
    std::size_t items, group;
};

/// A size as a kernel argument. Every size in the suite is below 2^31.
constexpr int as_int(std::size_t size) { return static_cast<int>(size); }

namespace kernels {

/// Parameter kinds, for CLHPP's KernelFunctor. clsafe reads the signature from the source.
struct mem;
struct image;

template <std::size_t N>
struct literal {
    char text[N]{};
    constexpr literal(const char (&from)[N]) { std::copy_n(from, N, text); }
};

template <const auto& Source, literal Name, class... Params>
struct spec {
    static constexpr const auto& source = Source;
    static constexpr auto name = Name;
    using signature = void(Params*...);
};

using saxpy = spec<axpy_cl, "saxpy", int, float, mem, mem>;
using accumulate = spec<axpy_cl, "accumulate", int, int, mem, mem>;
using grade = spec<grade_cl, "grade", int, int, int, mem, mem>;
using pull = spec<springs_cl, "pull", int, mem, mem>;
using advance = spec<springs_cl, "advance", int, float, mem, mem, mem>;
using warp = spec<remap_cl, "warp", int, int, image, image, image, mem, mem>;
using jacobi = spec<jacobi_cl, "jacobi", int, int, mem, mem>;
using gemm = spec<naive_gemm_cl, "gemm", int, mem, mem, mem>;
using group_sum = spec<group_sum_cl, "group_sum", int, mem, mem>;
using spmv = spec<csr_product_cl, "spmv", int, mem, mem, mem, mem, mem>;
using scramble = spec<scramble_cl, "scramble", int, int, int, int, mem>;
using blur = spec<box_blur_cl, "blur", int, int, mem, mem>;
using transpose = spec<naive_transpose_cl, "transpose", int, int, mem, mem>;
using laplace3d = spec<laplace3d_cl, "laplace3d", int, int, int, mem, mem>;
using make_noise = spec<inputs_cl, "make_noise", int, mem>;
using make_digits = spec<inputs_cl, "make_digits", int, mem>;
using make_band = spec<inputs_cl, "make_band", int, int, mem, mem>;

/// The group size that group_sum is written for, and the number of groups that fills a big GPU.
inline constexpr std::size_t sum_group = 256, sum_groups = 2048;

}  // namespace kernels
}  // namespace bench
