#include <algorithm>
#include <cstring>

#include "support/test.hpp"

namespace {

using clsafe::buffer;
using clsafe::range;
using clsafe::size_error;
using ints = std::vector<int>;

constexpr clsafe::source buffers_cl = R"(
    __kernel void add(__global int* a, __global const int* b) {
        size_t i = get_global_id(0);
        a[i] += b ? b[i] : 1000;
    })";
using add_kernel = clsafe::kernel_from<buffers_cl, "add">;

TEST_CASE("a buffer holds what was written, from any contiguous range") {
    const clsafe::queue q;
    buffer<int> b{q, 3};
    CHECK(b.read() == ints{0, 0, 0});
    const int c_array[] = {1, 2, 3};
    b.write(c_array);
    std::array<int, 3> array{};
    b.read(array);
    CHECK(array == std::array{1, 2, 3});
    b.write({4, 5, 6});
    ints wider(5);
    b.read(std::span{wider}.subspan(1, 3));
    CHECK(wider == ints{0, 4, 5, 6, 0});

    CHECK(buffer<int>{q, {7}}.read() == ints{7});
    CHECK(buffer{q, std::vector<long long>{-1, 1LL << 40}}.read() == std::vector<long long>{-1, 1LL << 40});
    CHECK(buffer<int>{q, 7, clsafe::no_init}.size() == 7);
}

TEST_CASE("a length in the type is checked against a length at run time") {
    const clsafe::queue q;
    buffer<int, 4> fixed{q};
    CHECK(fixed.read() == ints(4));
    fixed.write(std::array{1, 2, 3, 4});
    CHECK_ERROR(fixed.write(ints(5)), size_error, "a write (buffers.cpp:", "has 5 elements", "buffer has 4");
    CHECK_ERROR((buffer<int, 4>{q, ints(3)}), size_error, "has 3 elements", "buffer has 4");
    const buffer<int> loose = std::move(fixed);
    CHECK(loose.read() == ints{1, 2, 3, 4});
    CHECK(fixed.empty());
}

TEST_CASE("a count of any integer type is taken, and a negative one refused") {
    const clsafe::queue q;
    CHECK(buffer<int>{q, short{2}}.size() == 2);
    CHECK(buffer<int>{q, std::uint8_t{200}}.size() == 200);
    buffer<int> b{q, 4LL};
    CHECK_ERROR((buffer<int>{q, -1}), size_error, "(buffers.cpp:", "-1", "negative");
    CHECK_ERROR(b.view(-2, 1), size_error, "-2", "negative");
    CHECK_ERROR(b.view(1, SIZE_MAX), size_error, "does not lie within the buffer's 4");
    CHECK_ERROR(b.view(5, 0), size_error, "does not lie within");
    CHECK_ERROR((clsafe::pinned_array<int>{q, -3}), size_error, "-3");
    CHECK_ERROR((buffer<clsafe::float4>{q, SIZE_MAX / 8}), clsafe::limit_error, "more than 2^64 bytes");
}

TEST_CASE("buffers move and swap, and a view keeps the memory alive") {
    const clsafe::queue q;
    const add_kernel add{q};
    buffer a{q, ints{1, 2, 3}};
    buffer b = std::move(a);
    CHECK(a.empty());
    CHECK(a.read().empty());
    CHECK(a.native() == nullptr);
    CHECK_ERROR(a.write(ints(3)), size_error, "moved from");
    CHECK_ERROR(add(3, a, b), size_error, "moved from", "'a'");

    a = buffer{q, ints{9}};
    swap(a, b);
    CHECK(b.read() == ints{9});
    const clsafe::buffer_view<const int> tail = std::as_const(a).view(1, 2);
    a = {};
    const buffer other{q, ints{7, 7, 7}};  // It would get the same memory from the pool.
    CHECK(tail.read() == ints{2, 3});
    static_assert(!std::is_copy_constructible_v<buffer<int>> &&
                  std::is_nothrow_move_assignable_v<buffer<int>>);
    static_assert(!std::is_constructible_v<clsafe::buffer_view<int>, const buffer<int>&>);
}

TEST_CASE("a view at any offset is usable wherever a buffer is") {
    const clsafe::queue q;
    const add_kernel add{q};
    ints expected = test::iota<int>(300);
    buffer b{q, expected};
    const buffer ones{q, ints(12, 1)};
    for (const std::size_t first : {0U, 1U, 3U, 33U, 255U, 293U}) {
        auto part = b.view(first, 7);
        add(7, part, ones.view(5, 7));
        part.view(1, 2).write({-1, -2});
        part.view(6, 1).fill(-3);
        for (std::size_t i = first; i < first + 7; ++i) ++expected[i];
        expected[first + 1] = -1, expected[first + 2] = -2, expected[first + 6] = -3;
        CHECK(std::ranges::equal(part.read(), std::span{expected}.subspan(first, 7)));
    }
    CHECK(b.read() == expected);
    CHECK(b.view(4, 8).as<clsafe::int4>().read()[1].y == expected[9]);
    CHECK_ERROR(b.view(1, 8).as<clsafe::int4>(), size_error, "aligned elements of 16 bytes");

    add(7, b.view(100, 7), nullptr);
    CHECK(b.view(106, 2).read() == ints{1106, 107});
}

TEST_CASE("zeroing, fills, copies and transfers are right past 2 and 4 GiB") {
    constexpr std::size_t gib = (std::size_t{1} << 30) / sizeof(int);
    const clsafe::queue q;
    const clsafe::device_limits limits = q.device().limits();
    if (test::skip(limits.shares_host_memory || limits.allocation < std::uint64_t{6} << 30,
                   "the device has no 6 GiB of its own for one buffer"))
        return;
    buffer<int>{q, 5 * gib}.fill(9);
    buffer<int> b{q, 5 * gib};
    for (std::size_t border = gib; border < b.size(); border += gib) {
        CHECK(b.view(border - 3, 6).read() == ints(6, 0));
        b.view(border - 2, 4).fill(7);
        b.view(border + 1, 1).write(ints{5});
        b.view(border + 2, 1).copy_from(b.view(border + 1, 1));
        CHECK(b.view(border - 3, 7).read() == ints{0, 7, 7, 7, 5, 5, 0});
    }
    CHECK(b.view(0, 3).read() == ints(3, 0));
}

TEST_CASE("a box of a buffer, or of a view, is transferred exactly") {
    const clsafe::queue q;
    const range shape{7, 5, 4};
    const range boxes[] = {range{3, 2, 2}.offset(4, 3, 1), range{2, 3, 1}.offset(5, 1, 3),
                           range{7, 2, 3}.offset(0, 3, 1), range{7, 5, 2}.offset(0, 0, 2),
                           range{4, 1, 1}.offset(3, 4, 3), range{1, 1, 4}.offset(6, 4, 0)};
    for (const std::size_t first : {0U, 3U, 40U}) {
        for (const range& box : boxes) {
            ints expected = test::iota<int>(first + 140), patch;
            buffer whole{q, expected};
            for (std::size_t z = 0; z < box.size()[2]; ++z)
                for (std::size_t y = 0; y < box.size()[1]; ++y)
                    for (std::size_t x = 0; x < box.size()[0]; ++x)
                        patch.push_back(expected[first + ((z + box.first()[2]) * 5 + y + box.first()[1]) * 7 +
                                                 x + box.first()[0]] += 1000);
            whole.view(first, 140).write(patch, box, shape);
            CHECK(whole.read() == expected);
            ints back(patch.size());
            whole.view(first, 140).read(back, box, shape);
            CHECK(back == patch);
        }
    }
    buffer<int> b{q, 12};
    b.write(ints{1, 2, 3, 4}, range{2, 2}.offset(2, 1), range{4, 3});
    CHECK(b.read() == ints{0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 4});
    CHECK_ERROR(b.write(ints(4), range{2, 2}.offset(3, 1), range{4, 3}), size_error, "from 3x1",
                "within 4x3");
    CHECK_ERROR(b.write(ints(5), range{2, 2}, range{4, 3}), size_error, "5 elements on the host", "2x2 = 4");
    CHECK_ERROR(b.write(ints(4), range{2, 2}, range{4, 4}), size_error, "as 4x4", "12 elements");
}

TEST_CASE("a copy acts like memmove") {
    const clsafe::queue q;
    for (const std::size_t distance : {0U, 1U, 7U, 300U, 999U, 1000U}) {
        for (const bool upward : {false, true}) {
            ints expected = test::iota<int>(2003);
            buffer b{q, expected};
            const std::size_t to = upward ? 3 + distance : 3, from = upward ? 3 : 3 + distance;
            b.view(to, 1000).copy_from(b.view(from, 1000));
            std::memmove(&expected[to], &expected[from], 1000 * sizeof(int));
            CHECK(b.read() == expected);
        }
    }
    buffer b{q, ints{1, 2}};
    b.copy_from(buffer<int>{q, 2});
    CHECK(b.read() == ints{0, 0});
    CHECK_ERROR(b.copy_from(buffer<int>{q, 3}), size_error, "3 elements in its source",
                "2 in its destination");
}

template <std::size_t Size>
void check_fill(const clsafe::queue& q) {
    using element = std::array<unsigned char, Size>;
    element value{};
    std::iota(value.begin(), value.end(), static_cast<unsigned char>(1));
    for (const std::size_t length : {std::size_t{1}, std::size_t{37}, 200'000 / Size}) {
        buffer<element> b{q, length + 4};
        b.view(3, length).fill(value);
        std::vector<element> expected(length + 4);
        std::fill_n(expected.begin() + 3, length, value);
        CHECK_MESSAGE(b.read() == expected, length, " elements of ", Size, " bytes");
    }
}

TEST_CASE("a fill takes elements of any size") {
    const clsafe::queue q;
    [&]<std::size_t... Size>(std::index_sequence<Size...>) { (check_fill<Size>(q), ...); }
    (std::index_sequence<1, 2, 3, 8, 12, 128, 256>{});
}

TEST_CASE("a mapping shows the elements, and excludes only what conflicts with it") {
    const clsafe::queue q;
    const add_kernel add{q};
    buffer<int> b{q, 7};
    {
        const auto left = b.view(0, 3).map(), right = b.view(3, 4).map();
        CHECK(std::ranges::equal(right, ints(4)));
        left[2] = 5, right[0] = 6;
        CHECK_ERROR((void)b.view(2, 1).map(), clsafe::error, "while it is mapped");
        CHECK_ERROR((void)b.read(), clsafe::error, "made at buffers.cpp:", "while it is mapped");
        CHECK_ERROR(add(7, b, nullptr), clsafe::error, "while it is mapped");
    }
    {
        const auto one = std::as_const(b).map(), two = std::as_const(b).map();
        CHECK(one[2] + two[3] == 11);
        CHECK(b.read()[3] == 6);
        CHECK_ERROR(b.fill(1), clsafe::error, "while it is mapped");
    }
    add(7, b, nullptr);
    const auto outlives = std::exchange(b, {}).map();
    CHECK(std::ranges::equal(outlives, ints{1000, 1000, 1005, 1006, 1000, 1000, 1000}));
}

TEST_CASE("an asynchronous transfer owns its host memory, and hands it back") {
    const clsafe::queue q;
    buffer<int> b{q, 1000};
    clsafe::pinned_array<int> pinned{q, 1000};
    CHECK(std::ranges::equal(pinned, ints(1000)));
    std::iota(pinned.begin(), pinned.end(), 0);
    const int* const address = pinned.data();

    auto up = b.write_async(std::move(pinned));
    CHECK(pinned.empty());
    auto down = b.read_async();
    b.write_async(ints(1000, 8));
    CHECK(down.get() == test::iota<int>(1000));
    CHECK(up.done());
    pinned = b.read_async(up.get()).get();
    CHECK(pinned.data() == address);
    CHECK(std::ranges::equal(pinned, ints(1000, 8)));

    CHECK_ERROR(up.get(), clsafe::error, "already handed over");
    CHECK_ERROR(b.write_async(ints(999)), size_error, "999 elements");
}

TEST_CASE("large transfers of odd sizes arrive whole, at odd offsets") {
    const clsafe::queue q;
    const std::size_t most = test::is_real_gpu(q) ? 70'000'003 : 3'000'001;
    std::vector<unsigned char> sent(most + 1), back(most + 1);
    for (std::size_t i = 0; i < sent.size(); ++i) sent[i] = static_cast<unsigned char>(i % 251 + 1);
    for (const std::size_t bytes : {most, most, most / 3, most / 17}) {
        buffer<unsigned char> b{q, bytes + 6};
        b.view(5, bytes).write(std::span{sent}.subspan(1, bytes));
        std::memset(back.data(), 0, back.size());
        b.view(5, bytes).read(std::span{back}.subspan(1, bytes));
        CHECK(std::memcmp(&sent[1], &back[1], bytes) == 0);
        CHECK(b.view(4, 1).read()[0] + b.view(bytes + 5, 1).read()[0] == 0);
    }
}

TEST_CASE("the ledger lists live memory by call site, with the peak") {
    const clsafe::queue q;
    std::vector<buffer<int>> small;
    const int line = __LINE__;
    for (int i = 0; i < 3; ++i) small.push_back(buffer<int>{q, 100});
    buffer<int> large{q, 1000};
    clsafe::memory_report report = q.memory();
    REQUIRE(report.sites.size() == 2);
    CHECK(report.live_bytes == 5200);
    CHECK(report.sites[0].where == "buffers.cpp:" + std::to_string(line + 2));
    CHECK(report.sites[1].count == 3);
    CHECK_MENTIONS(report.text(), "1200 bytes in 3 made at buffers.cpp:" + std::to_string(line + 1));

    large = {};
    report = q.another().memory();
    CHECK(report.live_bytes == 1200);
    CHECK(report.peak_bytes == 5200);
    CHECK(report.pooled_bytes == 4000);
    q.release_pool();
    CHECK(q.memory().pooled_bytes == 0);
}

TEST_CASE("recycled memory is zero, however it is first used") {
    const clsafe::queue q;
    const add_kernel add{q};
    const auto recycled = [&] {
        buffer<int>{q, 7}.fill(-1);
        return buffer<int>{q, 7};
    };
    CHECK(recycled().read() == ints(7));
    CHECK(recycled().read_async().get() == ints(7));
    CHECK(recycled().on(q.another()).read() == ints(7));
    CHECK(std::ranges::equal(recycled().map(), ints(7)));
    buffer b = recycled();
    b.view(0, 2).write({1, 2});
    CHECK(b.read() == ints{1, 2, 0, 0, 0, 0, 0});
    add(7, b, recycled());
    b.view(3, 4).copy_from(recycled().view(0, 4));
    CHECK(b.read() == ints{1, 2, 0, 0, 0, 0, 0});
    CHECK(q.memory().pooled_bytes == 28);
}

}  // namespace
