// What the interop tests pass back and forth.
#pragma once

#include "support/test.hpp"

inline constexpr clsafe::source twice_cl =
    "__kernel void twice(__global int* a) { a[get_global_id(0)] *= 2; }";

using derived_twice = clsafe::kernel_from<twice_cl, "twice">;
using declared_twice = clsafe::kernel<clsafe::inout<int>>;
using ints = std::vector<int>;

template <class Handle>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int(CL_API_CALL*)(Handle)>;
