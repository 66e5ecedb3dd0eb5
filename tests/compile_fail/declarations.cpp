// Declared signatures against the source and against the arguments, and size contracts.
#include <clsafe/clsafe.hpp>

using namespace clsafe;

inline constexpr source code = R"(
    __kernel void copy(__global const float* input, __global float* output, int size) {
        output[0] = input[0]; // KERNEL_BODY_MARKER
    })";

constexpr dim<"m"> m;
constexpr dim<"n"> n;

void declare(const queue& q, const program& p, buffer<float, 8>& eight, buffer<float, 9>& nine,
             image2d<float>& picture) {
#if WRONG == 1  // clsafe: the declared signature has another number of parameters
    kernel_from<code, "copy", in<float>, out<float>>{q};
#else
    kernel_from<code, "copy", in<float>, out<float>, int>{q};
#endif
#if WRONG == 2  // clsafe: the declared parameter's type differs | parameter_number<3
    kernel_from<code, "copy", in<float>, out<float>, unsigned>{q}(1, eight, nine, 1);
#else
    kernel_from<code, "copy", in<float>, out<float>, int>{q}(1, eight, nine, 1);
#endif
#if WRONG == 3  // clsafe: the declared parameter is of another kind | parameter_number<1
    kernel_from<code, "copy", constant<float>, out<float>, int>{q};
#else
    kernel_from<code, "copy", in<float>, inout<float>, int>{q};
#endif
#if WRONG == 4  // clsafe: the parameter is declared as an output | parameter_number<1
    kernel_from<code, "copy", inout<float>, out<float>, int>{q};
#else
    kernel_from<code, "copy", in<float>, out<float>, int>{q};
#endif
#if WRONG == 5  // clsafe: the parameter is declared as in<>, but the kernel writes | parameter_number<2
    kernel_from<code, "copy", in<float>, in<float>, int>{q};
#else
    kernel_from<code, "copy", in<float>, out<float>, int>{q};
#endif
#if WRONG == 6  // clsafe: this type is no parameter | parameter_number<2
    kernel<in<float>, buffer<float>>{p, "copy"};
#else
    kernel<in<float>, inout<float>>{p, "copy"};
#endif
#if WRONG == 7  // clsafe: this type cannot cross to a device | parameter_number<1
    kernel<in<std::string>>{p, "copy"};
#else
    kernel<in<char>>{p, "copy"};
#endif
#if WRONG == 8  // clsafe: the buffer's length breaks the kernel's size contract | parameter_number<1
    kernel<in<float, 8>>{p, "copy"}(1, nine);
#else
    kernel<in<float, at_least(8)>>{p, "copy"}(1, nine);
#endif
#if WRONG == 9  // clsafe: the buffer's length breaks the kernel's size contract | parameter_number<2
    kernel<in<float, n>, out<float, n>>{p, "copy"}(1, eight, nine);
#else
    kernel<in<float, n>, out<float, n + 1>>{p, "copy"}(1, eight, nine);
#endif
#if WRONG == 10  // clsafe: the buffer's length breaks the kernel's size contract | parameter_number<1
    kernel<in<float, n * n>>{p, "copy"}(1, eight);
#else
    kernel<in<float, n * n>>{p, "copy"}(1, nine);
#endif
#if WRONG == 11  // clsafe: nothing determines this dim | parameter_number<1
    kernel<in<float, m * n>, out<float, n * m>>{p, "copy"};
#else
    kernel<in<float, m * n>, out<float, n>>{p, "copy"};
#endif
#if WRONG == 12  // clsafe: nothing determines this dim | parameter_number<1
    kernel<in<float, at_least(n)>>{p, "copy"};
#else
    kernel<in<float, at_least(n)>, over<n>>{p, "copy"};
#endif
#if WRONG == 13  // clsafe: over<> must come last | parameter_number<1
    kernel<over<n>, in<float, n>>{p, "copy"};
#else
    kernel<in<float, n>, over<n>>{p, "copy"};
#endif
#if WRONG == 14  // clsafe: a contract has up to 16 dims and whole numbers | parameter_number<1
    kernel<in<float, -1>>{p, "copy"};
#else
    kernel<in<float, 1>>{p, "copy"};
#endif
#if WRONG == 15  // clsafe: a contract has up to 16 dims and whole numbers | parameter_number<1
    kernel<length<float, n>>{p, "copy"};
#else
    kernel<length<int, n>>{p, "copy"};
#endif
#if WRONG == 16  // clsafe: steps must be both declared and passed | parameter_number<1
    kernel<steps>{p, "copy"}(1, 9);
#else
    kernel<steps>{p, "copy"}(1, steps{0, 9});
#endif
#if WRONG == 17  // clsafe: the buffer's element type differs | parameter_number<1
    kernel<in<double>>{p, "copy"}(1, eight);
#else
    kernel<in<float>>{p, "copy"}(1, eight);
#endif
#if WRONG == 18  // clsafe: a const argument is passed | parameter_number<1
    kernel<out<float>>{p, "copy"}(1, std::as_const(eight).view(0, 1));
#else
    kernel<out<float>>{p, "copy"}(1, eight.view(0, 1));
#endif
#if WRONG == 19  // clsafe: the image's pixel type differs | parameter_number<1
    kernel<in<image2d<uchar4>>>{p, "copy"}(1, picture);
#else
    kernel<in<image2d<float>>>{p, "copy"}(1, picture);
#endif
#if WRONG == 20  // clsafe: this type cannot cross to a device | parameter_number<2
    any_kernel{p, "copy"}(1, eight, "text");
#else
    any_kernel{p, "copy"}(1, eight, 't');
#endif
#if WRONG == 21  // clsafe: a define's value is a number or a string
    build_options{}.define("A", float2{});
#else
    build_options{}.define("A", 1.0f);
#endif
#if WRONG == 22  // clsafe: only a scalar or vector type has a name
    build_options{}.define_type<range>("T");
#else
    build_options{}.define_type<float2>("T");
#endif
}
