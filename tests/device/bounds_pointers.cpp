// What a pointer is held to if it is made from a member array, or has been in memory. The forms are the cases
// of one switch, because each variant costs a build.
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

/// With `i` at `last`, `code` sets `r` to `result`. One further, it strays as `error` says.
struct form {
    const char* code;
    int last;
    int result;
    const char* error;
};

/// `a` holds 0 to 7, and `b` lies right behind it and holds 8 to 15.
std::string source_of(const std::vector<form>& forms) {
    std::string text = R"(
        typedef struct { int head; int body[4]; int tail[3]; } record;
        typedef struct { int first[2]; int grid[2][2]; union { int one[1]; float real[1]; }; } mixed;
        int at(__global const int* from, int i) { return from[i]; }
        int own_at(const int* from, int i) { return from[i]; }
        int take(__global const int** from) { return *(*from)++; }
        __kernel void k(int form, int i, __global const int* a, __global const int* b, __global int* out) {
            __global const record* p = (__global const record*)a;
            __global const mixed* m = (__global const mixed*)a;
            record s = *p;
            int r = 0;
            switch (form) {)";
    for (std::size_t n = 0; n < forms.size(); ++n)
        text += "\ncase " + std::to_string(n) + ": { " + forms[n].code + " } break;";
    return text + "}\nout[0] = r; }";
}

/// Returns the report of the first launch, which is harmless.
clsafe::launch_report check_forms(const std::vector<form>& forms) {
    const clsafe::queue q{clsafe::settings{.bounds = clsafe::bounds::always}};
    const clsafe::any_kernel k{clsafe::program{q, source_of(forms), "-w"}, "k"};
    const clsafe::buffer memory{q, test::iota<int>(16)};
    clsafe::buffer<int> out{q, 1};
    const auto launch = [&](std::size_t n, int i) {
        k(1, static_cast<int>(n), i, memory.view(0, 8), memory.view(8, 8), out);
    };
    launch(0, forms[0].last);
    clsafe::launch_report first = k.report();
    for (std::size_t n = 0; n < forms.size(); ++n) {
        INFO(std::string{forms[n].code});
        CHECK_ERROR(launch(n, forms[n].last + 1), clsafe::bounds_error, forms[n].error);
        launch(n, forms[n].last);
        CHECK(out.read()[0] == forms[n].result);
    }
    return first;
}

TEST_CASE("a pointer into a member array is held to it, unless the code asks for more") {
    if (test::skip(test::runs_on(clsafe::queue{}, "llvmpipe"),
                   "one error names the buffer and not its member here"))
        return;
    const std::vector<form> forms = {
        {"r = at(p->body, i);", 3, 4, "read body[4], but body has 4 elements"},
        {"r = own_at(s.body, 3 - i);", 3, 1, "read body[-1]"},
        {"r = vload2(0, &s.body[i]).y;", 2, 4, "read body[4]"},
        {"r = *((i < 9 ? s.tail : s.body) + i);", 2, 7, "read tail[3]"},
        {"r = at(&m->grid[0][0], i);", 3, 5, "read grid[4]"},
        {"r = at(p[i].body, 0);", 0, 1, "read a[9]"},
        // These are held only to the buffer or the variable.
        {"r = at(&p->head, i);", 7, 7, "read a[8]"},
        {"r = ((__global const uint*)m->first)[i];", 7, 7, "read a[8]"},
        {"r = at(m->one, i);", 1, 7, "read a[8]"},
        {"r = ((const record*)((const char*)(s.body + 1) - 8))[i].head;", 0, 0, "read s[1]"},
    };
    CHECK(check_forms(forms).count(clsafe::access_state::checked) == 0);

    // Plain OpenCL reads the next member.
    std::vector<int> a = test::iota<int>(8), out{0};
    const test::plain plain{clsafe::queue{}, source_of({forms[0]})};
    CHECK(plain.launch("k", clsafe::range{1}, {0, 4, a, a, out}) == CL_SUCCESS);
    CHECK(out[0] == 5);
}

TEST_CASE("a pointer that has been in memory is held to its own object, even if another lies beside it") {
    if (test::skip(test::runs_on(clsafe::queue{}, "llvmpipe"),
                   "the driver crashes on this kernel as written"))
        return;
    check_forms({
        {"__global const int* both[2] = {a, b}; r = both[1][-i];", 0, 8, "read b[-1]"},
        {"struct { __global const int* end; } t = {a + 8}; r = t.end[i];", -1, 7, "read a[8]"},
        {"struct { __global const int* base; } t = {b - 3}; r = t.base[3 - i];", 0, 8, "read b[-1]"},
        {"__global const int* q = a + i; r = take(&q); r = take(&q);", 6, 7, "read a[8]"},
        {"__global const int* list[1] = {a}; list[0] += 2 * i; r = list[0][1];", 3, 7, "read a[9]"},
        {"struct { int* data; } t = {s.body}; r = t.data[i];", 3, 4, "read body[4]"},
        {"__global const int* list[2] = {a, 0}; r = list[i][1];", 0, 1, "a pointer that is null"},
        // Neither of these has a name or an address space.
        {"r = *((record){0, {1, 2, i}}.body + i);", 3, 0, "read body[4]"},
        {"r = *((i < 0 ? s : s).body + i);", 3, 4, "read body[4]"},
        // A string in braces that fills an array is no pointer.
        {"char names[2][3] = {\"ab\", \"cd\"}; r = names[1][i];", 2, 0, "read names[6]"},
    });
}

TEST_CASE("pointers are checked in OpenCL C 2.0, whether or not the driver has generic ones") {
    const clsafe::queue q;
    const bool takes_option =
        test::runs_on(q, "portable") && !test::runs_on(q, "imitated") &&
        test::plain{q, "kernel void k() {}", "-cl-std=CL2.0"}.build_status == CL_SUCCESS;
    if (test::skip(!takes_option, "it needs PoCL with OpenCL C 2.0")) return;
    const clsafe::program program{q, "kernel void k(global int* p, int i) { *(p + i) = 1; }",
                                  "-cl-std=CL2.0"};
    CHECK_ERROR(clsafe::any_kernel(program, "k")(1, clsafe::buffer<int>{q, 4}, 4), clsafe::bounds_error,
                "wrote p[4]");
}

TEST_CASE("a table whose address has been an integer is read rightly beside a __constant argument") {
    constexpr const char* source = R"(
        __constant int primes[] = {2, 3, 5, 7, 11};
        __kernel void k(__global int* out, __constant int* given) {
            out[0] = ((__constant int*)((size_t)primes + 4))[2] + given[0];
        })";
    const clsafe::queue q;
    clsafe::buffer<int> out{q, 1};
    clsafe::any_kernel{clsafe::program{q, source}, "k"}(1, out, clsafe::buffer{q, std::vector{100}});
    CHECK(out.read()[0] == 107);
}

TEST_CASE("a pointer in a checked place can be stepped by a statement of its own") {
    constexpr const char* source = R"(
        __kernel void k(__global int* out, __global const int* in) {
            __global const int* cursors[2] = {in, in + 3};
            --cursors[in[0]];
            cursors[in[0]] += 2;
            out[0] = *cursors[1];
        })";
    const clsafe::queue q;
    clsafe::buffer<int> out{q, 1};
    clsafe::any_kernel{clsafe::program{q, source}, "k"}(1, out, clsafe::buffer{q, test::iota<int>(5, 1)});
    CHECK(out.read()[0] == 5);
}

}  // namespace
