// Vectors, half and structs on their way to the device.
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

using namespace clsafe;
using floats = std::vector<float>;

static_assert(sizeof(float3) == 16);
static_assert(alignof(float3) == 16 && !std::is_same_v<float3, float4>);
static_assert(sizeof(uchar3) == 4 && alignof(double16) == 128 && sizeof(half) == 2 && alignof(half4) == 8);

constexpr source particles_cl = R"(
    typedef struct { float3 position, velocity; float mass; } particle;
    struct tagged { int id; float weight; char pad[8]; };
    typedef struct { int pad_x; float scale; } window;
    typedef union { int i; float4 f; } either;
    __kernel void mass(__global const particle* p, __global float* y) { y[0] = p[1].mass + p[1].velocity.x; }
    __kernel void others(struct tagged t, window w, either e, __global const uchar3* rgb) {})";

struct particle {
    float3 position, velocity;
    float mass;
};

TEST_CASE("hazard 10: a host struct of another layout is refused") {
    struct packed {
        float position[3], velocity[3], mass;
    };
    struct alignas(16) shifted {
        float position[3], velocity[3], mass;
        char padding[20];
    };
    struct misaligned {
        float position[4], velocity[4], mass, rest[3];
    };
    struct int_mass {
        float3 position, velocity;
        int mass;
    };
    const queue q;
    const kernel_from<particles_cl, "mass"> mass{q};
    buffer<float> y{q, 1};

    std::vector<packed> host(4, packed{{1, 2, 3}, {10, 20, 30}, 100});
    floats result(1);
    CHECK(test::plain{q, particles_cl.text}.launch("mass", range{1}, {host, result}) == CL_SUCCESS);
    CHECK(result[0] != 110);

    CHECK_ERROR(mass(1, buffer{q, host}, y), signature_error, "'p'", "a struct of 28 bytes",
                "the device's has 48");
    CHECK_ERROR(mass(1, buffer<misaligned>{q, 2}, y), signature_error, "aligned to 4 bytes", "to 16");
    CHECK_ERROR(mass(1, buffer<int_mass>{q, 2}, y), signature_error, "member 'mass' is float at byte 32",
                "int");
    CHECK_ERROR(mass(1, buffer<float>{q, 24}, y), signature_error, "float, of 4 bytes");
    CHECK_ERROR((kernel_from<particles_cl, "mass", in<packed>, out<float>>{q}), signature_error, "28 bytes");
    CHECK_ERROR(mass(1, buffer<shifted>{q, 2}, y), signature_error, "member 'mass'");

    mass(1, buffer{q, std::vector(2, particle{{1, 2, 3}, {10, 20, 30}, 100})}, y);
    CHECK(y.read()[0] == 110);
    struct with_cl_types {
        cl_float3 position, velocity;
        cl_float mass;
    };
    mass(1, buffer{q, std::vector(2, with_cl_types{{{1, 2, 3}}, {{7, 8, 9}}, 50})}, y);
    CHECK(y.read()[0] == 57);
}

TEST_CASE("hazard 10: packed RGB, swapped members and unions") {
    struct tagged {
        int id;
        float weight;
        int spare[2];
    };
    struct swapped {
        float weight;
        int id, spare[2];
    };
    struct window {
        int pad_x;
        float scale;
    };
    union either {
        int i;
        float4 f;
    };
    const queue q;
    const program p{q, particles_cl};
    CHECK_NOTHROW((kernel<tagged, window, either, in<uchar3>>{p, "others"}));
    CHECK_NOTHROW((kernel<tagged, window, either, in<cl_uchar3>>{p, "others"}));
    CHECK_ERROR((kernel<tagged, window, either, in<std::array<unsigned char, 3>>>{p, "others"}),
                signature_error, "uchar3*", "a struct of 3 bytes", "the device's has 4");
    CHECK_ERROR((kernel<tagged, window, either, in<uchar4>>{p, "others"}), signature_error,
                "host type is uchar4");
    CHECK_ERROR((kernel<swapped, window, either, in<uchar3>>{p, "others"}), signature_error,
                "member 'id' is int");
    CHECK_ERROR((kernel<tagged, float2, either, in<uchar3>>{p, "others"}), signature_error, "member 'pad_x'");
    CHECK_ERROR((kernel<tagged, window, window, in<uchar3>>{p, "others"}), signature_error, "'e'", "has 16");
}

constexpr source nested_cl = R"(
    #define CORNERS (1 + 1)
    enum kind { flat, round_ };
    typedef struct { short x, y; } point;
    typedef struct shape { char tag; point corners[CORNERS]; enum kind is; float weights[4]; long id; } shape;
    typedef struct __attribute__((packed)) { char c[2][1]; int i; } tight;
    typedef __constant shape constant_shape;
    struct opaque;
    __kernel void sum(shape s, constant_shape* t, __global const tight* u, __global struct opaque* o, __global long* y) {
        y[0] = s.tag + s.corners[1].y + s.is + (long)s.weights[2] + s.id;
        y[1] = t[1].id + u[1].i;
    })";

TEST_CASE("nested structs pass by value and by pointer") {
    enum kind { flat, round };
    struct point {
        short x, y;
    };
    struct shape {
        char tag;
        std::array<point, 2> corners;
        kind is;
        float weights[2][2];
        std::int64_t id;
    };
    struct unsigned_corner {
        char tag;
        short corners[3];
        unsigned short last;
        kind is;
        float weights[4];
        std::int64_t id;
    };
#pragma pack(push, 1)
    struct tight {
        char c[2];
        int i;
    };
#pragma pack(pop)
    const queue q;
    const kernel_from<nested_cl, "sum"> sum{q};
    const shape s{1, {{{0, 0}, {0, 20}}}, round, {{0, 0}, {300, 0}}, 4000};
    const buffer shapes{q, std::vector(2, s)};
    const buffer tights{q, std::vector(2, tight{{1, 2}, 5})};
    buffer<std::int64_t> y{q, 2};
    sum(1, s, shapes, tights, nullptr, y);
    CHECK(y.read() == std::vector<std::int64_t>{4322, 4005});

    // The struct that cannot be measured is reported, and the others are still compared.
    CHECK(sum.report().arguments[0].type_checked);
    CHECK_FALSE(sum.report().arguments[3].type_checked);
    CHECK_ERROR(sum(1, unsigned_corner{}, shapes, tights, nullptr, y), signature_error,
                "'corners.y' is short at byte 8", "ushort");
    CHECK_ERROR(sum(1, s, tights, tights, nullptr, y), signature_error, "'t'", "6 bytes");
    CHECK_ERROR(sum(1, s, shapes, buffer<int2>{q, 2}, nullptr, y), signature_error, "'u'",
                "the device's has 6");
}

constexpr source vectors_cl = R"(
    __kernel void vectors(float3 a, int2 b, uchar16 c, __global const half* h, __global float3* y, __global half* out) {
        y[1] = a + (float3)(b.y, c.sf, vload_half(1, h));
        vstore_half(a.x, 0, out);
    })";

TEST_CASE("vectors and half keep their values, as clsafe's types and as cl_*") {
    const queue q;
    const kernel_from<vectors_cl, "vectors"> k{q};
    uchar16 bytes{};
    bytes.s[15] = 200;
    buffer<float3> y{q, 2};
    buffer<half> narrow{q, 1};
    k(1, float3{0.1f, 2, 3}, int2{0, 10}, bytes, buffer{q, std::vector{half{0}, half{0.5}}}, y, narrow);
    CHECK(y.read()[1] == float3{10.1f, 202, 3.5f});
    CHECK(narrow.read()[0].bits == half{0.1}.bits);

    buffer<cl_float3> z{q, 2};
    k(1, cl_float3{{1, 2, 3}}, std::array{0, 20}, cl_uchar16{}, buffer{q, std::vector<cl_half>{0, 0x3c00}}, z,
      narrow);
    const cl_float3 got = z.read()[1];
    CHECK(float3{got.s[0], got.s[1], got.s[2]} == float3{21, 2, 4});
    CHECK_ERROR(k(1, float3{}, std::array{0.0f, 1.0f}, bytes, narrow, y, narrow), signature_error, "'b'",
                "float at byte 0");
}

TEST_CASE("every half converts to float and back, and ties go to even") {
    int wrong = 0;
    for (unsigned bits = 0; bits < 0x7c00; ++bits) {
        half low, high;
        low.bits = static_cast<std::uint16_t>(bits), high.bits = static_cast<std::uint16_t>(bits + 1);
        wrong += half{-double{low}}.bits != (bits | 0x8000) || half{double{low}}.bits != bits;
        if (bits != 0x7bff) wrong += half{(double{low} + double{high}) / 2}.bits != bits + bits % 2;
    }
    CHECK(wrong == 0);
    CHECK(half{1}.bits == 0x3c00);
    CHECK(half{65520}.bits == 0x7c00);
    CHECK(std::isnan(float{half{std::nan("")}}));
}

}  // namespace
