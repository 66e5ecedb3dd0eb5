// Every way to reach an argument's memory: the first and last elements pass, and their neighbours are named.
// The forms of one kernel are the cases of a switch, because each variant costs a build.
#include "support/test.hpp"

namespace {

constexpr int length = 48;

/// `code` touches `width` elements of `p` from index `i`. A read adds them to `r`; a write stores 7.
struct form {
    const char* code;
    int width = 1;
    int step = 1;  ///< `i` is a multiple of this.
};

const char* const helpers = R"(
typedef struct { int first; int rest[2]; int last; } record;
typedef struct { SPACE int* data; int size; } span;
typedef SPACE int* pointer;
#define AT(a, n) ((a)[(n)])
#define PASTE(a, b) a##b
int get(SPACE const int* from, int n) { return from[n]; }
int get_later(SPACE const int*, int);
int first_of(SPACE const int* from) { return *from; }
int total(SPACE const int* from, int n) { int sum = 0; while (n-- > 0) sum += *from++; return sum; }
SPACE int* place(SPACE int* in, int n) { return in + n; }
int take(SPACE int** from) { return *(*from)++; }
int sum4(int4 v) { return v.x + v.y + v.z + v.w; }
int get_later(SPACE const int from[], int n) { return get(from, n); }
)";

const std::vector<form> reads = {
    {"r = p[i];"},
    {"r = p[(long)i];"},
    {"r = p[(size_t)i];"},
    {"r = p[(short)i];"},
    {"r = i[p];"},
    {"r = p[r, i];"},
    {"{ int j = i; r = p[j++]; r += j - i - 1; }"},
    {"r = *(p + i);"},
    {"r = (p + 5)[i - 5];"},
    {"r = *&p[i];"},
    {"r = AT(p, i);"},
    {"r = PASTE(ge, t)(p, i);"},
    {"r = get_later(p, i);"},
    {"r = first_of(&p[i]);"},
    {"r = total(p + i, 3);", 3},
    {"r = *place(p, i);"},
    {"{ pointer q = p - 1; r = q[i + 1]; }"},
    {"{ SPACE int* q = p + i; r = *q++; }"},
    {"{ SPACE int* q = i > 1000 ? 0 : p; r = q[i]; }"},
    {"{ pointer q = p + i; r = take(&q); r += *q; }", 2},
    {"{ span s = {p, 0}; r = s.data[i]; }"},
    {"{ span s; span* t = &s; t->data = p; r = t->data[i]; }"},
    {"{ SPACE int* both[2] = {p, p}; r = both[i & 1][i]; }"},
    {"{ SPACE int (*rows)[4] = (SPACE int (*)[4])p; r = rows[i >> 2][i & 3]; }"},
    {"r = *(SPACE int*)((SPACE char*)p + 4 * i);"},
    {"r = *(SPACE int*)((size_t)p + 4 * i);"},
    {"r = ((SPACE record*)(p + i))->first;"},
    {"r = ((SPACE record*)(p + i - 3))[0].last;"},
    {"r = ((SPACE record*)(p + i - 2))->rest[1];"},
    {"{ record c = *(SPACE record*)(p + i); r = c.first + c.rest[0] + c.rest[1] + c.last; }", 4},
    {"r = sum4(((SPACE int4*)p)[i / 4]);", 4, 4},
    {"r = sum4(vload4(0, p + i));", 4},
    {"r = sum4(vload4(i / 4, p));", 4, 4},
    {"r = sum4((int4)(vload3(i / 3, p), 0));", 3, 3},
    {"for (int j = 0; j < 5; ++j) r += p[i + j];", 5},
    {"{ int j = 0; do r += p[i + j]; while (++j < 2); }", 2},
    {"r = ({ SPACE int* q = p; q + i; })[0];"},
};

const std::vector<form> writes = {
    {"p[i] = 7;"},
    {"p[(ulong)i] = 7;"},
    {"p[i] += 7 - i;"},
    {"AT(p, i) = 7;"},
    {"*(p + i) = 7;"},
    {"*place(p, i) = 7;"},
    {"{ pointer q = p + i; *q++ = 7; }"},
    {"((SPACE record*)(p + i - 3))->last = 7;"},
    {"((SPACE record*)(p + i - 1))[0].rest[0] = 7;"},
    {"{ record c = {7, {7, 7}, 7}; *(SPACE record*)(p + i) = c; }", 4},
    {"((SPACE int2*)p)[i / 2].xy = (int2)7;", 2, 2},
    {"vstore4((int4)7, 0, &p[i]);", 4},
    {"vstore3((int3)7, i / 3, p);", 3, 3},
    {"atomic_xchg(&p[i], 7);"},
    {"atomic_add(p + i, 7 - i);"},
    {"atomic_cmpxchg((volatile SPACE int*)p + i, i, 7);"},
    {"{ int e; frexp(64.0f, &p[i]); }"},
    {"for (int j = 0; j < 5; ++j) p[i + j] = 7;", 5},
};

/// `p` starts as 0, 1, 2, ..., and is copied to `out` at the end, followed by `r`.
std::string source_of(const std::string& space, const std::vector<form>& forms) {
    std::string text = "#define SPACE " + space + helpers +
                       "__kernel void k(int form, int i, SPACE int* p, __global int* out) {\n"
                       "int r = 0;\n";
    if (space == "__local") text += "for (int j = 0; j < 48; ++j) p[j] = j;\n";
    text += "switch (form) {\n#line 100\n";
    for (std::size_t n = 0; n < forms.size(); ++n)
        text += "case " + std::to_string(n) + ": " + forms[n].code + " break;\n";
    return text + "}\nfor (int j = 0; j < 48; ++j) out[j] = p[j];\nout[48] = r;\n}";
}

const clsafe::queue& checking_queue() {
    static const auto* const q = new clsafe::queue{clsafe::settings{.bounds = clsafe::bounds::always}};
    return *q;
}

/// A buffer argument is a view in the middle of its memory, so a stray access could do no harm but would
/// show.
void check_forms(const std::string& space, const std::vector<form>& forms, bool write) {
    const clsafe::queue& q = checking_queue();
    const clsafe::any_kernel k{clsafe::program{q, source_of(space, forms)}, "k"};
    const std::vector<int> start = test::iota(3 * length, -length);
    clsafe::buffer memory{q, start};
    clsafe::buffer<int> out{q, length + 1};
    for (int n = 0; n < static_cast<int>(forms.size()); ++n) {
        const form& f = forms[static_cast<std::size_t>(n)];
        // A __local argument is aligned only for its own type, so it may not be cast to a vector.
        if (space == "__local" && f.step > 1 &&
            std::string_view{f.code}.find("(SPACE int") != std::string::npos)
            continue;
        INFO(space, ": ", std::string{f.code});
        const auto launch = [&](int i) {
            memory.write(start);
            if (space == "__local")
                return k(clsafe::range{1}.local(1), n, i, clsafe::local<int>{length}, out);
            k(1, n, i, memory.view(length, length), out);
        };
        for (const int i : {0, length - f.width}) {
            launch(i);
            std::vector<int> expected = test::iota<int>(length);
            const auto touched = expected.begin() + i;
            const int sum = std::accumulate(touched, touched + f.width, 0);
            if (write) std::fill_n(touched, f.width, 7);
            expected.push_back(write ? 0 : sum);
            CHECK(out.read() == expected);
        }
        REQUIRE(k.report().arguments[2].bounds == clsafe::bounds_check::exact);
        for (const int i : {-f.step, length - f.width + f.step}) {
            const auto error = test::thrown<clsafe::bounds_error>([&] { launch(i); });
            CHECK(error.argument == "p");
            CHECK(error.write == write);
            CHECK(error.index == (i < 0 ? i : length));
            CHECK(error.length == length);
            CHECK((error.line < 20 || error.line == static_cast<unsigned>(100 + n)));
            const std::vector<int> after = memory.read();
            const bool partly_inside = std::string_view{f.code}.starts_with("for");
            CHECK(std::equal(after.begin(), after.begin() + length, start.begin()));
            CHECK(std::equal(after.end() - length, after.end(), start.end() - length));
            CHECK((partly_inside || after == start));
        }
    }
}

TEST_CASE("each form of read is checked in each address space") {
    for (const char* space : {"__global", "__constant", "__local"}) check_forms(space, reads, false);
}

TEST_CASE("each form of write is checked and suppressed") {
    for (const char* space : {"__global", "__local"}) check_forms(space, writes, true);
}

const char* const special_cl = R"(
typedef struct __attribute__((packed)) { uchar tag; int values[2]; } packed_record;
typedef struct { int head; int body[6000]; int tail; } page;
typedef struct { __global const int* x; } columns;
int get(__global const int* p, int i) { return p[i]; }

__kernel void halves(int form, int i, __global half* h, __global float* out) {
    if (form == 0) out[0] = vload_half(i, h);
    if (form == 1) out[0] = vload_half4(i, h).w;
    if (form == 2) out[0] = vloada_half3(i, h).z;
    if (form == 3) vstore_half_rte(2.0f, i, h);
    if (form == 4) vstore_half2((float2)2.0f, i, h);
    if (form == 5) vstorea_half4_rtz((float4)2.0f, i, h);
}
__kernel void copies(int from, int n, int stride, int to, __global const int* in, __local int* tile,
                     __global int* out) {
    event_t e = async_work_group_strided_copy(tile, in + from, n, stride, 0);
    wait_group_events(1, &e);
    e = async_work_group_copy(&out[to], tile, n, 0);
    wait_group_events(1, &e);
}
__kernel void no_access(int n, __global int* p, __global const uchar* bytes, __global int* optional) {
    __global int* end = &p[n];
    __typeof__(p[n] + 0) size = sizeof p[n] + sizeof(p[n + 9]) + sizeof *end + vec_step(p[n]);
    prefetch(p, n);
    p[0] = size + (&(p[n]) - p) + (&*end - &p[-1]) + (n < 0 && p[n]) + (n > 0 ? 0 : p[-1]);
    if (optional) optional[n] = 1;
    if (n > 1000) p[1000] = 1;
    end[-1] = ((__global const packed_record*)bytes)[1].values[1];
    int2 at = (int2)(2, 0);
    columns c = {optional};
    p[at.x] = c.x == 0;
}
__kernel void either(int pick, int i, __global const int* a, __global const int* b, __global int* out) {
    columns both[2] = {{a}, {b}};
    out[0] = pick < 2 ? get(pick == 0 ? a : b, i) : pick < 4 ? (pick == 2 ? a : b)[i] : both[pick - 4].x[i];
}
__kernel void pages(int i, uint j, __global page* p, __global int* q) {
    p[i].tail = 7;
    q[j] = 1;
}
__kernel void lost(__global int* p, __global int* q) {
    *(__global int*)max((size_t)(p + 1), (size_t)p) = q[0] = 1;
}
)";

clsafe::any_kernel special(const char* name) { return {clsafe::program{checking_queue(), special_cl}, name}; }

TEST_CASE("half loads and stores are checked in halves") {
    const clsafe::any_kernel k = special("halves");
    clsafe::buffer h{checking_queue(), std::vector<clsafe::half>(8, clsafe::half{1.5})};
    clsafe::buffer<float> out{checking_queue(), 1};
    int form = 0;
    for (const int last : {7, 1, 1, 7, 3, 1}) {
        k(1, form, last, h, out);
        if (form < 3) CHECK(out.read()[0] == 1.5f);
        CHECK_ERROR(k(1, form, last + 1, h, out), clsafe::bounds_error,
                    form < 3 ? "read h[8]" : "wrote h[8]");
        ++form;
    }
    CHECK(h.read()[3] == 1.5f);
    CHECK(h.read()[4] == 2.0f);
    k(1, 2, 1, h.view(0, 7), out);
    CHECK_ERROR(k(1, 1, 1, h.view(0, 7), out), clsafe::bounds_error, "read h[7], but h has 7 elements");
}

TEST_CASE("both sides of an asynchronous copy are checked") {
    const clsafe::any_kernel k = special("copies");
    const clsafe::buffer in{checking_queue(), test::iota<int>(16)};
    clsafe::buffer<int> out{checking_queue(), 6};
    const auto launch = [&](int from, int n, int stride, int to) {
        k(clsafe::range{4}.local(4), from, n, stride, to, in, clsafe::local<int>{4}, out);
    };
    launch(6, 4, 3, 2);
    CHECK(out.read() == std::vector{0, 0, 6, 9, 12, 15});
    CHECK_ERROR(launch(0, 4, 1, 3), clsafe::bounds_error, "wrote out[6]");
    CHECK(out.read() == std::vector{0, 0, 6, 9, 12, 15});
    CHECK_ERROR(launch(7, 4, 3, 0), clsafe::bounds_error, "read in[16]");
    CHECK_ERROR(launch(-1, 4, 1, 0), clsafe::bounds_error, "read in[-1]");
    CHECK_ERROR(launch(0, 5, 1, 0), clsafe::bounds_error, "wrote tile[4]");
}

TEST_CASE("addresses, sizes and code that does not run are no accesses") {
    const clsafe::any_kernel k = special("no_access");
    clsafe::buffer<int> p{checking_queue(), 4};
    std::vector<std::uint8_t> bytes(18);
    bytes[14] = bytes[15] = bytes[16] = bytes[17] = 1;
    k(1, 4, p, clsafe::buffer{checking_queue(), bytes}, nullptr);
    CHECK(k.report().checked);
    CHECK(p.read() == std::vector{13 + 4 + 5, 0, 1, 0x01010101});
}

TEST_CASE("a pointer that may be either of two arguments is checked against the one that it is") {
    const clsafe::any_kernel k = special("either");
    const clsafe::buffer memory{checking_queue(), test::iota<int>(16)};
    const auto a = memory.view(0, 8), b = memory.view(8, 8);
    clsafe::buffer<int> out{checking_queue(), 1};
    for (const int pick : {0, 2, 4}) {
        k(1, pick + 1, 7, a, b, out);
        CHECK(out.read()[0] == 15);
        CHECK_ERROR(k(1, pick, 8, a, b, out), clsafe::bounds_error, "read a[8]");
        CHECK_ERROR(k(1, pick, 17, a, b, out), clsafe::bounds_error, "read a[17]");
        CHECK_ERROR(k(1, pick + 1, -1, a, b, out), clsafe::bounds_error, "read b[-1]");
    }
}

TEST_CASE("far indices, huge elements, and empty and null arguments") {
    struct page {
        int head, body[6000], tail;
    };
    const clsafe::any_kernel k = special("pages");
    clsafe::buffer<page> p{checking_queue(), 1};
    clsafe::buffer<int> q{checking_queue(), 4};
    CHECK_ERROR(k(1, 1, 0, p, q), clsafe::bounds_error, "wrote p[1], but p has 1 element");
    CHECK_ERROR(k(1, INT32_MIN, 0, p, q), clsafe::bounds_error, "wrote p[-2147483648]");
    CHECK(p.read()[0].tail == 0);
    CHECK_ERROR(k(1, 0, UINT32_MAX, p, q), clsafe::bounds_error, "wrote q[4294967295]");
    CHECK_ERROR(k(1, 0, 0, p, nullptr), clsafe::bounds_error, "wrote q[0], but q is null");
    CHECK_ERROR(k(1, 0, 0, p, clsafe::buffer<int>{checking_queue(), 0}), clsafe::bounds_error,
                "q has 0 elements");
    CHECK_ERROR(k(1, 0, 0, p, q.view(4, 0)), clsafe::bounds_error, "q has 0 elements");
}

TEST_CASE("an argument whose pointer cannot be followed is checked all the same") {
    const clsafe::any_kernel k = special("lost");
    clsafe::buffer<int> p{checking_queue(), 2}, q{checking_queue(), 1};
    k(1, p, q);
    CHECK(p.read() == std::vector{0, 1});
    CHECK(k.report().arguments[0].bounds == clsafe::bounds_check::exact);
    CHECK(k.report().arguments[1].bounds == clsafe::bounds_check::exact);
}

}  // namespace
