// Streams that are larger than the device, and that outlive one.
#include <sys/resource.h>

#include "strict/strict.hpp"
#include "support/plain.hpp"
#include "support/test.hpp"

using clsafe::chunked;
using words = std::vector<std::uint32_t>;

namespace {

constexpr clsafe::source number_cl = R"(
    kernel void number(global uint* x) { x[get_global_id(0)] += 3 * (uint)get_global_id(0); })";

bool is_numbered_once(const words& x) {
    std::uint32_t wanted = 1, wrong = 0;
    for (const std::uint32_t *at = x.data(), *end = at + x.size(); at != end; ++at, wanted += 3)
        wrong |= *at ^ wanted;
    return wrong == 0;
}

long peak_host_megabytes() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss >> 10;
}

/// A queue on the same device, in a context that can be lost alone.
clsafe::queue second_device(const clsafe::queue& q) { return clsafe::queue::adopt(test::plain{q}.context); }

}  // namespace

TEST_CASE("1 GB goes through a device of 64 MB, in bounded host memory") {
    const strict::scope limits{{.global_memory = 64 << 20, .max_allocation = 16 << 20, .discrete = true}};
    const clsafe::queue q;
    const clsafe::kernel_from<number_cl, "number"> number{q};
    words x(1 << 20, 1);
    number(x.size(), chunked{x});  // The compiler's memory is not the stream's.
    x.assign(250'000'000, 1);
    CHECK_ERROR((clsafe::buffer{q, x}), clsafe::limit_error, "chunked");

    const long before = peak_host_megabytes();
    number(x.size(), chunked{x});
    CHECK(is_numbered_once(x));
    CHECK(strict::count().peak_bytes <= 64 << 20);
    // The device's memory and the two staging rings are all in this process.
    CHECK(peak_host_megabytes() - before < 64 + 64 + 64);
}

TEST_CASE("a stream on two devices survives the loss of either") {
    for (const bool lose_own : {false, true}) {
        const strict::scope limits{{.max_allocation = 1 << 20}};
        const clsafe::queue q, other = second_device(q);
        const auto number = clsafe::kernel_from<number_cl, "number">{q}.with({.also_on = {other}});
        words x(20'000'000, 1);
        number(x.size(), chunked{x});
        CHECK(is_numbered_once(x));
        CHECK(std::min(number.report().pieces.at(0), number.report().pieces.at(1)) > 0);

        x.assign(x.size(), 1);
        strict::lose_after_launches(2, (lose_own ? q : other).native_context());
        number(x.size(), chunked{x});
        CHECK(is_numbered_once(x));
        CHECK_MENTIONS(number.report().text(), "was lost", "went to the other devices");
        if (lose_own) continue;

        x.assign(x.size(), 1);
        number(x.size(), chunked{x});
        CHECK(is_numbered_once(x));
        CHECK_MENTIONS(number.report().text(), "left out");
    }
}

TEST_CASE("a stream on one device does not") {
    const strict::scope limits{{.max_allocation = 1 << 20}};
    const clsafe::queue q;
    words x(2'000'000);
    strict::lose_after_launches(3);
    CHECK_ERROR((clsafe::kernel_from<number_cl, "number">{q}(x.size(), chunked{x})), clsafe::device_error,
                "number", "lost");
}
