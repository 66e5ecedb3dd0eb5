// Arguments that share memory, kernels that share a handle, and very long parameter lists.
#include <thread>

#include "support/test.hpp"

using clsafe::buffer;
using clsafe::inout;
using ints = std::vector<int>;

namespace {

constexpr clsafe::source add_cl = R"(
    kernel void add(global int* out, global int* in, int step) { out[get_global_id(0)] = in[get_global_id(0)] + step; }
    kernel void copy(global int* out, global const int* in) { out[get_global_id(0)] = in[get_global_id(0)]; })";

using add_kernel = clsafe::kernel<inout<int>, inout<int>, int>;

}  // namespace

TEST_CASE("a sealed kernel takes one view twice, and refuses views that only overlap") {
    const clsafe::queue q;
    const add_kernel sealed{clsafe::program::from_binary(q, clsafe::program{q, add_cl}.binary()), "add"};
    for (const std::size_t first : {std::size_t{1}, std::size_t{q.device().limits().alignment}}) {
        buffer<int> b{q, first + 4};
        sealed(2, b.view(first, 2), b.view(first, 2), 10);
        sealed(2, b.view(first + 2, 2), b.view(first, 2), 1);
        CHECK(b.view(first - 1, 5).read() == ints{0, 10, 10, 11, 11});
        CHECK_ERROR(sealed(1, b.view(first, 2), b.view(first + 1, 2), 1), clsafe::limit_error, "overlap");
        CHECK_ERROR(sealed(1, b, b.view(first, 2), 1), clsafe::limit_error, "overlap");
    }
}

TEST_CASE("two handles on one cl_kernel launch from two threads") {
    const clsafe::queue q;
    if (test::skip(test::runs_on(q, "Oclgrind"), "Oclgrind's runtime is not thread-safe")) return;
    const add_kernel add{clsafe::program{q, add_cl}, "add"};
    const auto count = [&](buffer<int>& b, int step) {
        const auto adopted = add_kernel::adopt(q, add.native());
        for (int i = 0; i < 2000; ++i) adopted(1, b, b, step);
    };
    buffer<int> ones{q, 1}, sevens{q, 1};
    std::thread other{[&] { count(ones, 1); }};
    count(sevens, 7);
    other.join();
    CHECK(ones.read() == ints{2000});
    CHECK(sevens.read() == ints{14000});
}

TEST_CASE("a kernel may read a buffer that is mapped for reading") {
    const clsafe::queue q;
    const clsafe::kernel_from<add_cl, "copy"> copy{q};
    buffer<int> in{q, {4, 5}}, out{q, 2};
    const auto mapped = std::as_const(in).map();
    copy(2, out, in);
    CHECK(out.read() == ints(mapped.begin(), mapped.end()));
    CHECK_ERROR(copy(2, in, out), clsafe::error, "while it is mapped");
}

TEST_CASE("memory that was made read-only is an input only") {
    const clsafe::queue q;
    const clsafe::kernel_from<add_cl, "add"> add{q};
    ints start{4, 5};
    cl_mem native = clCreateBuffer(q.native_context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                   2 * sizeof(int), start.data(), nullptr);
    buffer<int> fixed = buffer<int>::adopt(q, native), out{q, 2};
    clReleaseMemObject(native);
    add(2, out, fixed, 1);
    CHECK(out.read() == ints{5, 6});
    CHECK_ERROR(add(2, fixed, out, 1), clsafe::signature_error, "'out'", "CL_MEM_READ_ONLY");
}

TEST_CASE("a kernel of 48 buffers runs, although its variant's parameters may pass the device's limit") {
    std::string parameters, sum = "0";
    for (int i = 0; i < 47; ++i)
        parameters += ", global const int* p" + std::to_string(i), sum += " + p" + std::to_string(i) + "[i]";
    const std::string text = "kernel void sum_all(global int* out" + parameters +
                             ") { size_t i = get_global_id(0); out[i] = " + sum + "; }";
    const clsafe::queue q;
    const clsafe::any_kernel sum_all{clsafe::program{q, text}, "sum_all"};
    const buffer in{q, ints(1009, 2)};
    buffer<int> out{q, in.size()};
    [&]<std::size_t... I>(std::index_sequence<I...>) { sum_all(in.size(), out, (void(I), in)...); }
    (std::make_index_sequence<47>{});
    CHECK(out.read() == ints(in.size(), 94));
}

TEST_CASE("a chunked launch is counted in the profile of its own queue") {
    const clsafe::queue first{clsafe::settings{.profile = true}}, second{clsafe::settings{.profile = true}};
    const clsafe::kernel_from<add_cl, "copy"> copy{first};
    ints in(8, 3), out(8);
    copy(8, clsafe::chunked{out}, clsafe::chunked{in});
    copy.on(second)(8, clsafe::chunked{out}, clsafe::chunked{in});
    REQUIRE(second.profile().size() == 1);
    CHECK(second.profile()[0].launches == first.profile()[0].launches);
}
