// Arguments against a signature that is read from the source.
#include <clsafe/clsafe.hpp>

using namespace clsafe;

inline constexpr source code = R"(
    typedef struct { float gain; } setting;
    __kernel void scale(__global const float* input, __global float* output, float factor) {
        output[0] = input[0] * factor; // KERNEL_BODY_MARKER
    }
    __kernel void walk(__local int* shared, int begin, int end, __global float3* points) {}
    __kernel void look(read_only image2d_t picture, sampler_t reader) {}
    __kernel void tune(setting how, float2 shift, half level) {})";

void launch(const queue& q, buffer<float>& reals, buffer<int>& ints, buffer<float3>& points,
            image2d<float>& flat, image3d<float>& cube, const sampler& reader, std::vector<float>& host) {
    const kernel_from<code, "scale"> scale{q};
    const kernel_from<code, "walk"> walk{q};
    const kernel_from<code, "look"> look{q};
    const kernel_from<code, "tune"> tune{q};
    struct setting {
        float gain;
    };
    struct with_pointer {
        float* gain;
    };

#if WRONG == 1  // clsafe: the launch has fewer arguments | parameter_number<3
    scale(1, reals, reals);
#else
    scale(1, reals, reals, 2.0f);
#endif
#if WRONG == 2  // clsafe: the launch has more arguments | parameter_number<4
    scale(1, reals, reals, 2, 3);
#else
    scale(1, reals, reals, 2);
#endif
#if WRONG == 3  // clsafe: the buffer's element type differs | parameter_number<2
    scale(1, reals, ints, 2);
#else
    scale(1, reals, ints.as<float>(), 2);
#endif
#if WRONG == 4  // clsafe: the buffer's element type differs | parameter_number<4
    walk(1, per_item<int>{}, 0, 1, points.as<float4>());
#else
    walk(1, per_item<int>{}, 0, 1, points.as<cl_float3>());
#endif
#if WRONG == 5  // clsafe: the buffer's element type differs | parameter_number<4
    walk(1, per_item<int>{}, 0, 1, reals.as<std::array<float, 3>>());
#else
    walk(1, per_item<int>{}, 0, 1, points);
#endif
#if WRONG == 6  // clsafe: the argument's floating-point type is not | parameter_number<3
    scale(1, reals, reals, 2.0);
#else
    scale(1, reals, reals, 2.0f);
#endif
#if WRONG == 7  // clsafe: a floating-point argument is passed for an integer | parameter_number<3
    walk(1, local<int>{1}, 0, 1.0f, points);
#else
    walk(1, local<int>{1}, 0, std::size_t{1}, points);
#endif
#if WRONG == 8  // clsafe: this type cannot cross to a device | parameter_number<1
    scale(1, host, reals, 2);
#else
    scale(1, chunked{host}, reals, 2);
#endif
#if WRONG == 9  // clsafe: this type cannot cross to a device | parameter_number<1
    scale(1, host.data(), reals, 2);
#else
    scale(1, buffer{q, host}, reals, 2);
#endif
#if WRONG == 10  // clsafe: this type cannot cross to a device | parameter_number<1
    tune(1, with_pointer{}, float2{}, 1);
#else
    tune(1, setting{}, float2{}, 1);
#endif
#if WRONG == 11  // clsafe: the kernel parameter is a pointer | parameter_number<1
    scale(1, 0, reals, 2);
#else
    scale(1, nullptr, reals, 2);
#endif
#if WRONG == 12  // clsafe: the kernel parameter is passed by value | parameter_number<3
    scale(1, reals, reals, reals);
#else
    scale(1, reals, reals.view(0, 1), 2);
#endif
#if WRONG == 13  // clsafe: the kernel parameter is a __local pointer | parameter_number<1
    walk(1, ints, 0, 1, points);
#else
    walk(1, local<int>{ints.size()}, 0, 1, points);
#endif
#if WRONG == 14  // clsafe: the local memory's element type differs | parameter_number<1
    walk(1, per_item<float>{}, 0, 1, points);
#else
    walk(1, per_item<int>{}, 0, 1, points);
#endif
#if WRONG == 15  // clsafe: a const argument is passed | parameter_number<2
    scale(1, reals, std::as_const(reals), 2);
#else
    scale(1, std::as_const(reals), reals, 2);
#endif
#if WRONG == 16  // clsafe: the kernel parameter takes an image | parameter_number<1
    look(1, cube, reader);
#else
    look(1, flat, reader);
#endif
#if WRONG == 17  // clsafe: the kernel parameter takes a sampler | parameter_number<2
    look(1, flat, 0);
#else
    look(1, flat, sampler{q});
#endif
#if WRONG == 18  // clsafe: steps fills two integer parameters | parameter_number<1
    walk(1, steps{0, 9}, 1, points);
#else
    walk(1, per_item<int>{}, steps{0, 9}, points);
#endif
#if WRONG == 19  // clsafe: the argument's type differs | parameter_number<2
    tune(1, setting{}, int2{}, 1);
#else
    tune(1, setting{}, cl_float2{}, 1);
#endif
#if WRONG == 20  // clsafe: an unsigned short may be a number or the bits | parameter_number<3
    tune(1, setting{}, float2{}, cl_half{0x3c00});
#else
    tune(1, setting{}, float2{}, half{1});
#endif
#if WRONG == 21  // clsafe: the source has no kernel of that name | kernels_in_source
    kernel_from<code, "scael">{q}(1, reals, reals, 2);
#else
    kernel_from<code, "scale">{q}(1, reals, reals, 2);
#endif
#if WRONG == 22  // clsafe: local_size takes a range, and then only the __local arguments
    walk.local_size(8, ints);
#else
    walk.local_size(8, per_item<int>{});
#endif
}
