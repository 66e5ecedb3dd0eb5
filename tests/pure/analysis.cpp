// What a kernel's source tells: its kind, where its pointers go, and which loops depend on memory.
#include <doctest/doctest.h>

#include <clsafe/detail/source/rewrite.hpp>

namespace {

using namespace clsafe::detail;
using clsafe::kernel_kind;

/// The kernel `k(a, b, c, n)` with this body, after these declarations.
struct analysed {
    unit source;
    std::unique_ptr<const kernel_source> k;

    explicit analysed(const std::string& body, const std::string& before = "",
                      const std::string& space = "__global")
        : source{preprocessor::run({"test.cl", before + "\n__kernel void k(" + space + " int* a, " + space +
                                                   " int* b, __global int* c, int n) {\n" + body + "\n}"},
                                   {})},
          k{kernel_source::read(source, "k")} {
        REQUIRE(k != nullptr);
    }
    const pointer_flow& flow() const {
        REQUIRE_FALSE(k->flow.failure);
        return k->flow;
    }
};

std::string names(origin_set set) {
    return join({(set & 1) != 0 ? "a" : "", (set & 2) != 0 ? "b" : "", (set & 4) != 0 ? "c" : ""});
}

struct example {
    const char* body;
    const char* before = "";
};

void check_kinds(kernel_kind kind, std::initializer_list<example> examples) {
    for (const example& e : examples) {
        INFO(std::string{e.before}, " ", std::string{e.body});
        CHECK(analysed{e.body, e.before}.k->reached.kind() == kind);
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
         {"shared x;", "typedef __local int tile; typedef tile shared;"},
         {"a[0] = CAT(get_local, _id)(0);", "#define CAT(x, y) x##y"},
         {"outer();", "void inner(void); void outer(void) { inner(); } void inner(void) { barrier(0); }"},
         {"other(a);", "__kernel void other(__global int* p) { p[get_group_id(0)] = 1; }"}});
}

TEST_CASE("assembly, a vendor's built-in or a missing definition makes a kernel unclear") {
    check_kinds(kernel_kind::unclear, {{"asm volatile(\"mov.u32 %0, %%laneid;\" : \"=r\"(n));"},
                                       {"a[0] = __builtin_amdgcn_ds_bpermute(n, n);"},
                                       {"a[0] = arm_get_core_id();"},
                                       {"a[0] = __nvvm_f(n);"},
                                       {"a[0] = linked(n);", "int linked(int);"}});
}

TEST_CASE("state or a position that no variant could keep makes a kernel sealed") {
    check_kinds(kernel_kind::sealed, {{"a[0] = calls++;", "__global int calls;"},
                                      {"static __global int calls;"},
                                      {"asm(\"mov.u32 %0, %%ctaid.x;\" : \"=r\"(n));"},
                                      {"a[0] = __builtin_amdgcn_workgroup_id_x();"},
                                      {"a[(get_global_id)(0)] = 1;"},
                                      {"((sync))();", "void sync(void) { barrier(0); }"},
                                      {"enqueue_kernel(q, 0, r, ^{ a[get_global_id(0)] = 1; });"}});
}

TEST_CASE("only a kernel that knows nothing of its range but its id runs at an offset") {
    CHECK(analysed{"a[get_global_id(0)] = get_local_id(0); barrier(0);"}.k->reached.runs_at_offset());
    for (const char* name :
         {"get_global_size", "get_global_offset", "get_group_id", "get_num_groups", "arm_x"})
        CHECK_FALSE(analysed{"n = f();", join({"int f(void) { return ", name, "(0); }"})}
                        .k->reached.runs_at_offset());
}

TEST_CASE("a pointer whose use cannot be followed is marked, and no other") {
    const auto untraced = [](const char* body, const char* before = "") {
        return names(analysed{body, before}.flow().untraced);
    };
    CHECK(untraced("__global int* p = n ? a : b + 1; *p = c[0];").empty());
    CHECK(untraced("__global int* p = {a}; p = &row(b)[1]; *p = 0;",
                   "__global int* row(__global int* p) { return p; }")
              .empty());
    CHECK(untraced("c[0] = (size_t)a % 16 + (b - a) + (n ?: 1);").empty());
    CHECK(untraced("__global size_t* p = (__global size_t*)a; size_t q = *(size_t*)&n; *p = (q);").empty());
    CHECK(untraced("{ int a[2]; a[5] = 0; }").empty());
    CHECK(untraced("f(&a, b); *a = 0;", "void f(__global int** p, __global int* q) { *p = q; }").empty());
    CHECK(untraced("f(&a); *a = 0;", "void f(__global int** p) { void* q = p; }") == "a");
    CHECK(untraced("__global int** p = &a; **p = b[0];") == "a");
    CHECK(untraced("__typeof__(b) p = b; p[0] = a[0];") == "b");
    CHECK(untraced("c[0] = *(__global int*)min((size_t)a, 9ul);") == "a");
    CHECK(untraced("int own[2]; f(own); f(a);", "void f(int* p) { *p = 0; }") == "a");
    CHECK(untraced("one s = {b}; s.p[0] = 0;",
                   "typedef struct { __global int* p; } one; struct two { int p; };") == "b");
    CHECK(names(analysed{"__global int* p = n ? a : b; p[1] = 0;"}.flow().confusable).empty());
    CHECK(names(analysed{"__global int* p = n ? a : b; ++p; *p = 0;"}.flow().confusable) == "ab");
}

TEST_CASE("writes are told from reads") {
    CHECK(names(analysed{"c[a[0]] = b[0];"}.flow().written) == "c");
    CHECK(analysed{"f(&a, b); *a = 0;", "void f(__global int** p, __global int* q) { *p = q; }"}
              .flow()
              .written == 0);
    CHECK(names(analysed{"(*a)++; vstore2(vload2(0, b), 0, c);"}.flow().written) == "ac");
    CHECK(
        names(analysed{"f(b); a++; c += 1;", "void f(__global int* p) { atomic_inc(p); }"}.flow().written) ==
        "b");
}

TEST_CASE("a loop is guarded exactly if memory may decide when it ends") {
    const auto dependent = [](const char* body, const char* before = "") {
        return analysed{body, before}.flow().loops.back().dependent;
    };
    CHECK_FALSE(dependent("int sum = 0; for (int i = 0; i < n; ++i) sum += a[i];"));
    CHECK_FALSE(dependent("for (int w = n; w > 0; w >>= 1) { if (a[w]) b[w] = 0; barrier(0); }"));
    CHECK_FALSE(dependent("if (a[0]) { int i = 0; while (i < n) { if (i == 7) break; c[i++] = 0; } }"));
    CHECK_FALSE(dependent("int size[2] = {n, 4}; for (int i = 0; i < size[1]; ++i) c[i] = a[i];"));
    CHECK_FALSE(dependent("c[0] = f(n) + a[0];", "int f(int x) { while (x > 1) x /= 2; return x; }"));
    CHECK(dependent("int end = a[0]; for (int i = 0; i < end; ++i) {}"));
    CHECK(dependent("while (n) if (a[0]) n = 0;"));
    CHECK(dependent("while (n) a[0] && (n = 0);"));
    CHECK(dependent("while (n) { if (a[0]) continue; --n; }"));
    CHECK(dependent("while (n) switch (n) { case 1: if (a[0]) break; n = 0; }"));
    CHECK(dependent("for (;;) if (a[0]) return;"));
    CHECK(dependent("int2 v = 0; do v.x = a[0]; while (v.x);"));
    CHECK(dependent("while (n) f(&n, a);", "void f(int* x, __global int* p) { *x = *p; }"));
    CHECK(dependent("while (f(a)) {}", "int f(__global int* p) { if (*p) return 1; return 0; }"));
    CHECK(dependent("f(a[0]);", "void f(int x) { while (x != 1) x /= 2; }"));
    CHECK(dependent("__local int t[1]; while (t[0]) {}"));
}

TEST_CASE("a subscript is strided if its loop is sure to evaluate it, at even steps") {
    const auto strided = [](const std::string& body, const std::string& head = "int k = 0; k < n; ++k") {
        const analysed code{"int m = 1, j = 2; for (" + head + ") {" + body + "}",
                            "int f(int x) { return x; }"};
        return code.flow().loops.back().counted.indices.size();
    };
    CHECK(strided("c[m * n + k] += a[(k + 1) * (n / 2) - j] * b[min(m, n)];") == 3);
    CHECK(strided("c[0] = a[b[k]];", "long k = n; k <= m - 1; k += get_global_size(0)") == 2);
    for (const char* index : {"k * k", "k / 2", "k * n / 2", "k & 3", "k << 1", "m * -k", "(char)k",
                              "(int)-k", "f(k)", "f(m) + k", "min(k, n)", "j++ + k"})
        CHECK_MESSAGE(strided(join({"a[", index, "];"})) == 0, std::string{index});
    for (const char* body : {"a[k + m]; ++m;", "a[k]; ++k;", "a[k]; --n;", "int m = k; a[m];", "if (m) a[k];",
                             "m && a[k];", "if (m) continue; a[k];", "a[k]; barrier(0);", "a[k]; return;",
                             "a[k]; while (j) --j;", "a[k + m]; frexp(1.f, &m);"})
        CHECK_MESSAGE(strided(body) == 0, std::string{body});
    for (const char* head :
         {"int k = 9; k > 0; --k", "int k = 0; k < n && m; ++k", "int k = 0; k < n; k *= 2",
          "int k = 0; k < n; k += (64 / n)", "int k = 0; k < n; k += k", "int k = 0; k < n; ++k, ++j",
          "int k = 0; k < b[0]; ++k", "int k = 0; k < n--; ++k"})
        CHECK_MESSAGE(strided("a[k];", head) == 0, std::string{head});
}

TEST_CASE("only a loop that can wait for another group may spin") {
    CHECK(analysed{"while (atomic_cmpxchg(a, 0, 1)) {}"}.flow().may_spin);
    CHECK(
        analysed{"volatile __global int* p = a; for (int i = 0; i < n; ++i) if (*p) break;"}.flow().may_spin);
    CHECK_FALSE(analysed{"for (int i = 0; i < n; ++i) atomic_inc(&c[a[i]]);"}.flow().may_spin);
}

TEST_CASE("contents that reach no address and no condition cannot steer") {
    const auto steering = [](const char* body) {
        const analysed code{body};
        return names((code.k->may_steer(0) ? 1U : 0U) | (code.k->may_steer(1) ? 2U : 0U));
    };
    CHECK(steering("int s = 0; for (int i = 0; i < n; ++i) s += a[i] * b[i]; c[n] = s;").empty());
    CHECK(steering("n = b[a[0]];") == "a");
    CHECK(steering("n = *(c + (a[0] & 3)) + 1; int m = b[0];") == "a");
    CHECK(steering("if (b[0]) n = 1;") == "b");
    CHECK(steering("int m = a[0] > 0 ? c[n] : 0;") == "a");
    CHECK(steering("int t[2]; t[0] = b[0]; vstore2(0, t[0], c);") == "b");
    CHECK(steering("c[0] = a[0]; c[c[1]] = 0;") == "a");
}

TEST_CASE("__constant arguments that share a variable move together") {
    const auto moving = [](const char* body, const char* before = "") {
        const origin_set set = analysed{body, before, "__constant"}.k->moving_with(1);
        return (set & elsewhere) != 0 ? "none" : names(set);
    };
    CHECK(moving("c[0] = a[0] + b[0];") == "a");
    CHECK(moving("__constant int *p = a, *q = b;") == "ab");
    CHECK(moving("table p = a; table q = b;", "typedef __constant int* table;") == "ab");
    CHECK(moving("__constant int* p = n ? a : own;", "__constant int own[1] = {1};") == "none");
}

TEST_CASE("code that is too deep or too tangled to follow is left unchecked, with the reason") {
    std::string deep = "n = ", chain = "__global int *p0 = 0";
    for (int i = 0; i < 300; ++i) deep += "- ", chain += join({", *p", i + 1, " = 0"});
    chain += ";";
    for (int i = 0; i < 300; ++i) chain += join({"p", i, " = p", i + 1, ";"});
    CHECK(contains(analysed{deep + "n;"}.k->flow.failure.value().reason, "nests more than 256"));
    CHECK(contains(analysed{chain + "p300 = a;"}.k->flow.failure.value().reason, "too many variables"));
}

TEST_CASE("a variant grows in proportion to its kernel") {
    const auto size = [](int depth, origin_set by_index) {
        std::string index = "n";
        for (int i = 0; i < depth; ++i) index = join({"a[", index, "]"});
        return rewriter::run(*analysed{"c[0] = " + index + ";"}.k, {.checked = true, .by_index = by_index})
            .size();
    };
    // Each access repeats the plain text of those inside it, and nesting is limited.
    for (const origin_set by_index : {0U, 7U}) CHECK(size(40, by_index) < 5 * size(20, by_index));
}

TEST_CASE("the function with which an image is used is found through helpers and macros") {
    const unit source{preprocessor::run({"test.cl", R"(
        #define AT(image) read_imageui((image), (int2)0).x
        int inner(image2d_t);
        int outer(int n, image2d_t from) { return n + inner(from); }
        int inner(image2d_t pixels) { return read_imagei(pixels, (int2)0).x; }
        __kernel void k(image2d_t a, image2d_t b, image2d_t both, image2d_t pixels, __write_only image2d_t out) {
            float x = outer(get_image_width(pixels), a) + AT(b);
            write_imagef(out, (int2)0, x > 0 ? read_imagef(both, (int2)0).x : inner(both));
        })"},
                                        {})};
    const auto k = kernel_source::read(source, "k");
    std::string found;
    for (std::size_t i = 0; i < 5; ++i) found += std::max(k->image_function_of(i), '-');
    CHECK(found == "iu--f");
}

}  // namespace
