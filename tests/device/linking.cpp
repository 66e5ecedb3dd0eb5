// Sources that are compiled apart and then linked.
#include "support/scratch.hpp"
#include "support/test.hpp"

namespace {

using clsafe::program;
using clsafe::program_object;

// Both have a `bias` of their own, so they cannot simply be joined.
constexpr clsafe::source library_cl{R"(
    static int bias(void) { return 1; }
    int scaled(int x) { return FACTOR * x + bias(); })",
                                    "library.cl"};

constexpr clsafe::source user_cl = R"(
    static int bias(void) { return 100; }
    int scaled(int x);
    __kernel void apply(__global int* a) { a[get_global_id(0)] = scaled(a[get_global_id(0)]) + bias(); })";

TEST_CASE("one object links with others, each compiled with its own options and includes") {
    const clsafe::queue q;
    const test::scratch_folder folder;
    folder.write("factor.h", "#define FACTOR 10");
    const auto file = folder.write("tens.cl", "#include \"factor.h\"\n" + std::string{library_cl.text});
    const program_object user{q, user_cl};
    const program_object twos{q, library_cl, "-DFACTOR=2"};
    const program_object tens{q, clsafe::load(file)};

    const auto result_with = [&](const program_object& library) {
        const program linked = program::link(q, {user, library});
        CHECK(linked.kernel_names() == std::vector<std::string>{"apply"});
        const clsafe::kernel<clsafe::inout<int>> apply{linked, "apply"};
        clsafe::buffer<int> numbers{q, {1, 2}};
        apply(2, numbers);
        CHECK(apply.report().kind == clsafe::kernel_kind::independent);
        return numbers.read();
    };
    CHECK(result_with(twos) == std::vector<int>{103, 105});
    CHECK(result_with(tens) == std::vector<int>{111, 121});
}

TEST_CASE("a stray access in another object is caught, and cited at its own line") {
    const clsafe::queue q;
    const program_object store{
        q, clsafe::source{"\nvoid put(__global int* to, int at) { to[at] = 1; }", "store.cl"}};
    const program_object user{q, R"(void put(__global int* to, int at);
        __kernel void mark(__global int* cells, int at) { put(cells, at); })"};
    const clsafe::any_kernel mark{program::link(q, {user, store}), "mark"};
    clsafe::buffer<int> cells{q, std::vector<int>(8)};
    CHECK_ERROR(mark(1, cells.view(0, 4), 5), clsafe::bounds_error, "cells[5]", "store.cl:2");
    CHECK(cells.read() == std::vector<int>(8));

    // One source could not have both objects' options. So this kernel is sealed.
    const program_object relaxed{q, "void put(__global int* to, int at) { to[at] = 1; }", "-cl-mad-enable"};
    const clsafe::any_kernel sealed{program::link(q, {user, relaxed}), "mark"};
    sealed(1, cells, 5);
    CHECK(cells.read()[5] == 1);
    CHECK(sealed.report().kind == clsafe::kernel_kind::sealed);
    CHECK_MENTIONS(sealed.report().adaptations.front(), "different compiler options");
}

TEST_CASE("objects share what their headers declare, and keep apart what only has the same name") {
    const std::string header = R"(
        typedef struct pair { int first, second; } pair;
        enum { shared_step = 3 };
        static inline int sum(pair p) { return p.first + p.second + shared_step; }
        extern __constant int weights[];
        int weigh(pair p);
        static int own(void);
        static int through(void) { return own(); }
    )";
    const clsafe::queue q;
    if (test::skip(test::runs_on(q, "Oclgrind") || test::runs_on(q, "rusticl"),
                   "the driver fails on an object that declares an array of another"))
        return;
    const program_object user{q, header + R"(
        typedef int cell;
        struct box { cell value; };
        enum mode { slow = 1, fast };
        static __constant int table[] = {1, 2}, unit = 1;
        static int own(void) { struct box b = {table[1] * fast * unit}; return b.value; }
        static int helper(void) { return 1000; }
        __kernel void apply(__global int* out) {
            const pair p = {1, 2};
            out[0] = weigh(p), out[1] = sum(p), out[2] = through() + helper(), out[3] = weights[1];
        })"};
    const program_object library{q, header + R"(
        typedef short cell;
        struct __attribute__((packed)) box { char tag; cell value; };
        enum mode { fast = 7 };
        static __constant int table[] = {10, 20}, unit = 1;
        __constant int weights[] = {5, 6};
        int helper(void) { return sizeof(struct box); }
        static int own(void) { return table[1] * fast * unit; }
        int weigh(pair p) { return sum(p) + through() + helper(); })"};
    const clsafe::any_kernel apply{program::link(q, {user, library}), "apply"};
    clsafe::buffer<int> out{q, 4};
    apply(1, out);
    CHECK(out.read() == std::vector<int>{149, 6, 1004, 6});
    CHECK(apply.report().checked);
}

TEST_CASE("what does not compile or link is a build_error") {
    const clsafe::queue q;
    CHECK_ERROR((program_object{q, library_cl}), clsafe::build_error, "does not compile", "library.cl:3",
                "FACTOR");
    CHECK_ERROR(program::link(q, {}), clsafe::error, "at least one object");
    if (test::skip(test::runs_on(q, "Oclgrind"),
                   "Oclgrind looks for a missing function only when it is called"))
        return;
    CHECK_ERROR(program::link(q, {program_object{q, user_cl}}), clsafe::build_error,
                "(linking.cpp:", "does not link");
}

}  // namespace
