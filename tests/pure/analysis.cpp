// The kernel summary: a kernel's kind, its accesses and where their pointers go, and its loops.
#include <doctest/doctest.h>

#include <clsafe/detail/analysis/resume_plan.hpp>
#include <clsafe/detail/analysis/summarise.hpp>
#include <clsafe/detail/emit/join_marks.hpp>

namespace {

using namespace clsafe::detail;
using clsafe::kernel_kind;

/// The kernel `k(a, b, c, n)` with this body, after these declarations.
struct analysed {
    parsed_source source;
    std::unique_ptr<const kernel_summary> kernel;

    explicit analysed(const std::string& body, const std::string& before = "",
                      const std::string& space = "__global")
        : source{preprocessor::run({"test.cl", join({before, "\n__kernel void k(", space, " int* a, ", space,
                                                     " int* b, __global int* c, int n) {\n", body, "\n}"})},
                                   {}),
                 8},
          kernel{summarise(source, "k")} {
        REQUIRE_MESSAGE(kernel != nullptr, body);
    }
};

struct example {
    const char* body;
    const char* before = "";
};

void check_kinds(kernel_kind kind, std::initializer_list<example> examples) {
    for (const example& e : examples) {
        INFO(std::string{e.before}, " ", std::string{e.body});
        CHECK(analysed{e.body, e.before}.kernel->kind == kind);
    }
}

TEST_CASE("a kernel that reaches nothing of its work-group is independent") {
    check_kinds(kernel_kind::independent,
                {{"a[get_global_id(0)] = get_global_size(0) + get_global_offset(0) + get_work_dim();"},
                 {"atomic_inc(a); mem_fence(CLK_GLOBAL_MEM_FENCE); printf(\"barrier(x) __local\");"},
                 {"/* barrier(0); */ int barrier = 0, local_size = __builtin_expect(n, 0);"},
                 {"a[0] = 1;", "void unused(void) { barrier(0); } __kernel void other(__local int* p) {}"},
                 {"SYNC;", "#if 0\n#define SYNC barrier(0)\n#else\n#define SYNC\n#endif"},
                 {"a[0] = CAT(get_global, _id)(0);", "#define CAT(x, y) x##y"},
                 {"a[0] = my_barrier(n);", "int my_barrier(int x) { return x; }"},
                 {"static int __constant t[1] = {1}; const static int u = 2;",
                  "__constant int table[1] = {1}; const sampler_t s = 0;"}});
}

TEST_CASE("anything of the work-group makes a kernel cooperative, however it is reached") {
    check_kinds(
        kernel_kind::cooperative,
        {{"barrier(CLK_LOCAL_MEM_FENCE);"},
         {"a[0] = get_local_id(0);"},
         {"a[0] = get_local_size(0);"},
         {"a[0] = get_group_id(0);"},
         {"a[0] = get_num_groups(0);"},
         {"a[0] = get_local_linear_id();"},
         {"a[0] = get_sub_group_size();"},
         {"a[0] = sub_group_reduce_add(n);"},
         {"a[0] = work_group_any(n);"},
         {"local int x;"},
         {"((sync))();", "void sync(void) { barrier(0); }"},
         {"shared x;", "typedef __local int tile; typedef tile shared;"},
         {"a[0] = CAT(get_local, _id)(0);", "#define CAT(x, y) x##y"},
         {"outer();", "void inner(void); void outer(void) { inner(); } void inner(void) { barrier(0); }"},
         {"other(a);", "__kernel void other(__global int* p) { p[get_group_id(0)] = 1; }"}});
}

TEST_CASE("assembly or a vendor's built-in makes a kernel unclear") {
    check_kinds(kernel_kind::unclear, {{"asm volatile(\"mov.u32 %0, %%laneid;\" : \"=r\"(n));"},
                                       {"a[0] = __builtin_amdgcn_ds_bpermute(n, n);"},
                                       {"a[0] = arm_get_core_id();"},
                                       {"a[0] = __nvvm_f(n);"}});
}

TEST_CASE("state, code or a position that no variant could keep makes a kernel sealed") {
    check_kinds(kernel_kind::sealed, {{"a[0] = calls++;", "__global int calls;"},
                                      {"static __global int calls; ++calls;"},
                                      {"a[0] = linked(n);", "int linked(int);"},
                                      {"n = f(n);", "int f(int x) { return x ? f(x - 1) : 0; }"},
                                      {"f(n);", "void f(int x, __global int* p) { *p = x; }"},
                                      {"asm(\"mov.u32 %0, %%ctaid.x;\" : \"=r\"(n));"},
                                      {"a[0] = __builtin_amdgcn_workgroup_id_x();"},
                                      {"enqueue_kernel(q, 0, r, ^{ a[get_global_id(0)] = 1; });"}});
}

TEST_CASE("only a kernel that knows nothing of its range but its id runs at an offset") {
    CHECK(analysed{"a[get_global_id(0)] = get_local_id(0); barrier(0);"}.kernel->runs_at_offset());
    for (const char* name :
         {"get_global_size", "get_global_offset", "get_group_id", "get_num_groups", "arm_x"})
        CHECK_FALSE(
            analysed{"n = f();", join({"int f(void) { return ", name, "(0); }"})}.kernel->runs_at_offset());
}

/// Each access as "r", "w" or "rw" with the objects that must hold it. "?" is a pointer of unknown origin.
std::string accesses(const std::string& body, const std::string& before = "") {
    const analysed code{body, before};
    std::string listed;
    for (const memory_access& access : code.kernel->accesses) {
        std::string text = join({access.reads ? "r" : "", access.writes ? "w" : ""});
        if (access.has_unknown_origin) text += " ?";
        for (const object_id target : access.targets.members())
            text += " " + code.kernel->objects[target].name;
        for (const subscript_bound& bound : access.bounds)
            text += join({" ", code.kernel->objects[bound.object].name, "[", bound.length, "]"});
        list_item(listed, text + (access.uncheckable_because != nullptr ? " unchecked" : ""));
    }
    return listed;
}

TEST_CASE("reads are told from writes, and what touches no memory is no access") {
    CHECK(accesses("c[a[0]] = b[0];") == "r a, w c, r b");
    CHECK(accesses("(*a)++; vstore2(vload2(0, b), 0, c);") == "rw a, r b, w c");
    CHECK(accesses("atomic_inc(a); frexp(1.f, b); __sync_fetch_and_add(c, 1);") == "rw a, w b, rw c");
    CHECK(accesses("n = sizeof a[9] + (&b[n] - b); a++; prefetch(c, 9);").empty());
    CHECK(accesses("n = arm_x(a);") == "rw a unchecked");
}

TEST_CASE("a pointer is followed through variables, choices and helpers") {
    CHECK(accesses("__global int* p = n ? a : b + 1; *p = 0;") == "w a b");
    CHECK(accesses("__typeof__(b) p = {b}; *(__global char*)&p[1] = 0;") == "w b");
    CHECK(accesses("row(b)[1] = 0;", "__global int* row(__global int* p) { return p; }") == "w b");
    CHECK(accesses("int t[2], u[2]; f(t); f(&n);", "void f(int* p) { *p = 0; }") == "w t n");
    CHECK(accesses("{ int a[2]; *a = 0; } *a = 0;") == "w a, w a");
}

TEST_CASE("a pointer from memory or from an integer may point into whatever has escaped") {
    CHECK(accesses("*(__global int*)((size_t)a + 4) = 0;") == "w ? a b c");
    CHECK(accesses("span s = {b}; *s.p = 0;", "typedef struct { __global int* p; } span;") == "w ? a b c");
    CHECK(accesses("__local int t[2], u[2]; u[0] = 0; __local int* list[1] = {t}; *list[0] = 0;") == "w ? t");
}

TEST_CASE("subscripts are held to the array that they name") {
    const std::string cell = "typedef struct { int x[3]; int rest[1]; } cell;";
    CHECK(accesses("int t[4]; t[3] = 0; t[4] = 0; t[n] = 0;") == "w t[4], w t[4]");
    CHECK(accesses("int m[2][3]; m[0][n] = 0;") == "w m[6]");
    CHECK(accesses("((__global cell*)a)[1].x[n] = 0;", cell) == "w a x[3]");
    CHECK(accesses("((__global cell*)a)->rest[n] = 0;", cell) == "w a");
    CHECK(accesses("int4 v; v[n] = 0;") == "w v[4]");
}

TEST_CASE("a loop is counted only if memory cannot decide when it ends") {
    const auto is_counted = [](const char* body, const char* before = "") {
        return analysed{body, before}.kernel->loops.at(0).is_counted;
    };
    CHECK(is_counted("int sum = 0; for (int i = 0; i < n; ++i) sum += a[i];"));
    CHECK(is_counted("for (int w = n; w > 0; w >>= 1) { if (a[w]) b[w] = 0; barrier(0); }"));
    CHECK(is_counted("int size[2] = {n, 4}; for (int i = 0; i < size[1]; ++i) c[i] = a[i];"));
    CHECK(is_counted("int i = 0; while (i < n) { if (a[i]) b[i] = 0; i++; }"));
    CHECK_FALSE(is_counted("int i = 0; while (i < n) { if (a[i]) i = 0; i++; }"));
    CHECK_FALSE(is_counted("int i = 0; while (i < n) { int by = 0; if (a[i]) by = 1; i += by; }"));
    CHECK_FALSE(is_counted("int by = 0; for (int i = 0; i < n; i += by) if (a[i]) by = 1;"));
    CHECK(is_counted("for (int i = 0; i < n; ++i) if (a[i]) break;"));
    CHECK_FALSE(is_counted("for (int i = 0; i < n; i = (i + 1) % n) if (a[i]) break;"));
    CHECK_FALSE(is_counted("int by = 0; if (a[0]) by = 1; for (int i = 0; i < n; i += by) {}"));
    CHECK_FALSE(is_counted("while (!ends(a, n)) { n++; }",
                           "bool ends(__global int* p, int i) { if (p[i]) return true; return false; }"));
    CHECK_FALSE(is_counted("int end = a[0]; for (int i = 0; i < end; ++i) {}"));
    CHECK_FALSE(is_counted("for (int i = 0; i < n; i += a[0]) {}"));
    CHECK_FALSE(is_counted("for (int i = 0; i < n; ++i) if (a[0]) --i;"));
    CHECK_FALSE(is_counted("while (n) { if (a[0]) continue; --n; }"));
    CHECK_FALSE(is_counted("for (;;) if (a[0]) return;"));
    CHECK_FALSE(is_counted("again: if (a[0]) goto again;"));
    CHECK_FALSE(is_counted("for (; n; --n) f(&n, a);", "void f(int* x, __global int* p) { *x = *p; }"));
    CHECK_FALSE(is_counted("f(a[0]);", "void f(int x) { for (; x != 1; x /= 2) {} }"));
    CHECK(analysed{"do { n = 0; } while (0);"}.kernel->loops.empty());
}

TEST_CASE("a loop has the features of all that it calls") {
    const analysed code{"while (f(a)) {} for (volatile __global int* p = b; *p;) {}",
                        "int f(__global int* p) { return atomic_cmpxchg(p, 0, 1); }"};
    CHECK(code.kernel->loops.at(0).features == (uses::loop | uses::atomic));
    CHECK(code.kernel->loops.at(1).features == (uses::loop | uses::volatile_global));
}

TEST_CASE("__constant arguments that share a variable move together") {
    const auto moving_with_a = [](const char* body, const char* before = "") -> std::string {
        const analysed code{body, before, "__constant"};
        const std::vector<kernel_parameter>& parameters = code.kernel->parameters;
        if (parameters[0].constant_group == no_id) return "none";
        return parameters[1].constant_group == parameters[0].constant_group ? "ab" : "a";
    };
    CHECK(moving_with_a("c[0] = a[0] + b[0];") == "a");
    CHECK(moving_with_a("__constant int *p = a, *q = b;") == "ab");
    CHECK(moving_with_a("table p = a; table q = b;", "typedef __constant int* table;") == "ab");
    CHECK(moving_with_a("__constant int* p = n ? a : own;", "__constant int own[1] = {1};") == "a");
    CHECK(moving_with_a("__constant int* p = n ? a : own[0];", "__constant int* __constant own[1] = {0};") ==
          "none");
}

TEST_CASE("the function with which an image is used is found through helpers and macros") {
    const parsed_source source{preprocessor::run({"test.cl", R"(
        #define AT(image) read_imageui((image), (int2)0).x
        int inner(image2d_t);
        int outer(int n, image2d_t from) { return n + inner(from); }
        int inner(image2d_t pixels) { return read_imagei(pixels, (int2)0).x; }
        __kernel void k(image2d_t a, image2d_t b, image2d_t both, image2d_t pixels, __write_only image2d_t out) {
            float x = outer(get_image_width(pixels), a) + AT(b);
            write_imagef(out, (int2)0, x > 0 ? read_imagef(both, (int2)0).x : inner(both));
        })"},
                                                 {}),
                               8};
    const auto kernel = summarise(source, "k");
    std::string found;
    for (const kernel_parameter& each : kernel->parameters) found += std::max(each.image_function, '-');
    CHECK(found == "iu--f");
}

/// Empty if the kernel can be paused.
std::string obstacle_in(const std::string& body) {
    const analysed read{
        "const int me = get_local_id(0);\n#define WAIT barrier(CLK_LOCAL_MEM_FENCE);\n"
        "#define LOOP while (a[me] < n) ++a[me];\n" +
        body};
    const char* const obstacle = resume_plan{*read.kernel, false, false}.obstacle;
    return obstacle != nullptr ? obstacle : "";
}

TEST_CASE("a goto beside barriers lets a kernel be paused, unless a work-item could miss a vote") {
    CHECK(obstacle_in("WAIT if (me == 0) goto done; LOOP done: WAIT").empty());
    CHECK(obstacle_in("again: WAIT if (*b) goto done; LOOP WAIT goto again; done: ;").empty());
    CHECK(obstacle_in("outer: WAIT inner: LOOP WAIT if (*b) goto inner; if (*c) goto outer;").empty());
    CHECK(contains(obstacle_in("if (me == 0) goto done; if (n < 0) WAIT LOOP done: WAIT"), "alone"));
    CHECK(contains(obstacle_in("again: WAIT if (me == 0) { LOOP if (n < 0) goto again; }"), "alone"));
}

TEST_CASE("a kernel is not paused where a variable that it needs could not be kept") {
    CHECK(obstacle_in("again: LOOP int v = *b; if (v) goto again; *c = v;").empty());
    CHECK(contains(
        obstacle_in("goto first; again: LOOP goto use; first: ; int v = *b; goto again; use: *c = v;"),
        "past the declaration"));
    CHECK(obstacle_in("int first = 1, second = ({ LOOP first; }); *c = second;").empty());
    CHECK(contains(
        obstacle_in("int first = 1, second = ({ while (first < *b) ++first; 0; }); *c = first + second;"),
        "one declaration"));
}

TEST_CASE(
    "strings for printf and lists of events cannot be checked, and need no check if they cannot stray") {
    const auto has_unchecked = [](const std::string& statement) {
        const analysed code{"event_t one, two[2]; " + statement};
        return std::ranges::any_of(code.kernel->accesses, [](const memory_access& access) {
            return access.uncheckable_because != nullptr;
        });
    };
    CHECK(!has_unchecked("wait_group_events(1, &one); wait_group_events(2, two);"));
    CHECK(has_unchecked("wait_group_events(n, &one);"));
    CHECK(has_unchecked("wait_group_events(3, two);"));
    CHECK(!has_unchecked(R"(printf("%s %p", n ? "yes" : "no", a);)"));
    CHECK(has_unchecked(R"(printf("%s", &"yes"[n]);)"));
}

TEST_CASE("a branch after a barrier needs a variant on PoCL only if a run might skip that barrier") {
    const std::string round = "{ barrier(CLK_LOCAL_MEM_FENCE); if (get_local_id(0) < width) a[0]++; }";
    const std::string constant_loop = "for (int width = 4; width > 0; width /= 2)" + round;
    const auto needs_variant = [](const std::string& body) {
        return has_branch_past_barrier(*analysed{body}.kernel);
    };
    CHECK(!needs_variant(constant_loop));
    CHECK(needs_variant("for (int width = n; width > 0; width /= 2)" + round));
    CHECK(needs_variant("if (n > 3) return;" + constant_loop));
    CHECK(needs_variant("if (n > 3) {" + constant_loop + "barrier(CLK_LOCAL_MEM_FENCE); }"));
    CHECK(needs_variant("for (int width = 4; width > 0; width /= 2) { if (n == width) break;" + round + "}"));
}

}  // namespace
