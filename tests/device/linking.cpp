// Sources that are compiled apart and then linked.
#include "support/scratch.hpp"
#include "support/test.hpp"

namespace {

using clsafe::program;
using clsafe::program_object;

// Both have a `bias` of their own, so they could not be one source.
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
        CHECK(apply.report().kind == clsafe::kernel_kind::sealed);
        return numbers.read();
    };
    CHECK(result_with(twos) == std::vector<int>{103, 105});
    CHECK(result_with(tens) == std::vector<int>{111, 121});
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
