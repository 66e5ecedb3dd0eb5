// Arguments that are collected at run time or bound once, events from launches, and empty kernels.
#include "support/test.hpp"

namespace {

using clsafe::argument_list;
using clsafe::buffer;
using ints = std::vector<int>;

constexpr clsafe::source sums_cl = R"(
    kernel void add(global int* out, global const int* in, int step) { out[get_global_id(0)] += in[get_global_id(0)] * step; }
    kernel void count(global int* out, int first, int last) { for (int i = first; i < last; ++i) out[0] += i; })";

using derived_add = clsafe::kernel_from<sums_cl, "add">;
using declared_add = clsafe::kernel<clsafe::inout<int>, clsafe::in<int>, int>;

TEST_CASE("a list copies its values and keeps its buffers") {
    const clsafe::queue q;
    buffer<int> out{q, 3};
    argument_list arguments;
    arguments.add(out);
    {
        buffer in{q, ints{1, 2, 3}};
        int step = 10;
        arguments.add(in).add(step);
        step = -1;
    }
    buffer<int>{q, 3}.fill(-1);  // It would be given the memory of `in`, had the list not kept that.
    CHECK(arguments.size() == 3);
    derived_add{q}(3, arguments);
    declared_add{clsafe::program{q, sums_cl}, "add"}(3, arguments);
    clsafe::any_kernel{clsafe::program{q, sums_cl}, "add"}(3, argument_list{arguments}.set(2, 1));
    CHECK(out.read() == ints{21, 42, 63});
}

TEST_CASE("a list is checked at the launch") {
    const clsafe::queue q;
    const derived_add add{q};
    buffer<int> out{q, 3};
    const buffer<int> fixed{q, 3};
    argument_list arguments;
    arguments.add(out).add(fixed);
    CHECK_ERROR(add(3, arguments), clsafe::signature_error, "argument_lists.cpp:", "2 are passed");
    CHECK_ERROR(add(3, arguments.add(0.5f)), clsafe::signature_error, "'step'", "float");
    CHECK_ERROR(add(4, arguments.set(2, 1)), clsafe::bounds_error, "3 elements");
    CHECK_ERROR(add(3, arguments.set(0, fixed)), clsafe::signature_error, "'out'", "const");
    CHECK_ERROR(arguments.set(3, 1), clsafe::size_error, "3 arguments", "position 3");
}

TEST_CASE("steps take two positions of a list") {
    const clsafe::queue q;
    buffer<int> out{q, 1};
    auto count = clsafe::kernel_from<sums_cl, "count">{q}.bind(out, clsafe::steps{0, 4});
    count(1);
    count.set(1, clsafe::steps{10, 12})(1);
    CHECK(out.read() == ints{27});
    CHECK_ERROR(count.set(1, 5), clsafe::size_error, "steps");
    CHECK_ERROR(count.set(2, 5), clsafe::size_error, "steps");
}

TEST_CASE("bound arguments serve many launches, and one can be replaced") {
    const clsafe::queue q;
    buffer<int> out{q, 4};
    clsafe::bound_kernel add = derived_add{q}.bind(out.view(1, 3), buffer{q, ints{1, 2, 3}}, 1);
    for (int round = 0; round < 5; ++round) add(3);
    add.set(2, 100);
    add.on(q.another()).enqueue(2).wait();
    CHECK(out.read() == ints{0, 105, 210, 15});
    CHECK(add.report().kernel == "add");
}

TEST_CASE("a launch gives an event that is done when the launch is") {
    const clsafe::queue q;
    buffer<int> out{q, 2};
    const buffer in{q, ints{1, 2}};
    const clsafe::event done = derived_add{q}.enqueue(2, out, in, 7);
    REQUIRE(done.native() != nullptr);
    done.wait();
    CHECK(done.done());
    CHECK(out.read() == ints{7, 14});
}

TEST_CASE("a bound kernel and a list of arguments can be previewed") {
    const clsafe::queue q;
    buffer<int> out{q, 2};
    const buffer in{q, ints{1, 2}};
    const derived_add add{q};
    const clsafe::bound_kernel bound = add.bind(out, in, 7);
    CHECK_MENTIONS(bound.preview(2).text(), "2 of 2 accesses proved");
    CHECK_MENTIONS(bound.preview(3).text(), "0 of 2 accesses proved");
    clsafe::argument_list arguments;
    arguments.add(out).add(in).add(7);
    CHECK_MENTIONS(add.preview(2, arguments).text(), "2 of 2 accesses proved");
    CHECK(out.read() == ints{0, 0});
}

TEST_CASE("an empty kernel can be assigned to, and refuses all else") {
    const clsafe::queue q;
    buffer<int> out{q, 1};
    const buffer in{q, ints{2}};
    derived_add derived;
    declared_add declared;
    CHECK_FALSE(clsafe::any_kernel{});
    CHECK(declared.native() == nullptr);
    CHECK_ERROR(declared(1, out, in, 1), clsafe::error, "argument_lists.cpp:", "is empty");
    CHECK_ERROR(derived.report(), clsafe::error, "is empty");
    CHECK_ERROR(derived.local_size(1), clsafe::error, "is empty");
    CHECK_ERROR(clsafe::bound_kernel{}(1), clsafe::error, "is empty");

    derived = derived_add{q};
    declared = declared_add{clsafe::program{q, sums_cl}, "add"};
    REQUIRE(derived);
    derived(1, out, in, 1);
    declared(1, out, in, 10);
    CHECK(out.read() == ints{22});
}

}  // namespace
