// Launches on imitations of drivers whose habits differ from what they report.
#include "strict/strict.hpp"
#include "support/plain.hpp"
#include "support/test.hpp"

using clsafe::range;
using words = std::vector<std::uint32_t>;

namespace {

constexpr const char* quirks_cl = R"(
    kernel void groups(global uint* out) { out[get_global_id(0)] += get_group_id(0); }
    kernel __attribute__((reqd_work_group_size(1024, 1, 1))) void wide(global uint* out) {
        out[get_global_id(0)] = get_local_id(0);
    }
    kernel void ids(global uint* out) { out[get_global_id(0)] = get_global_id(0); }
    kernel void gather(global const uint* from, global uint* out) {
        out[get_global_id(0)] = from[from[get_global_id(0)]];
    })";

clsafe::any_kernel sealed(const clsafe::queue& q, const char* name) {
    return {clsafe::program::from_binary(q, clsafe::program{q, quirks_cl}.binary()), name};
}

}  // namespace

TEST_CASE("if the compiler refuses the checks, the launch throws and names the way out") {
    const clsafe::queue q;
    // The source takes the name that every variant of the kernel needs.
    const clsafe::program program{q, std::string{"typedef int gather_clsafe;"} + quirks_cl};
    const clsafe::any_kernel gather{program, "gather"};
    const clsafe::buffer from{q, words{1, 0, 2}};
    clsafe::buffer out{q, words{7, 7, 7}};
    for (int launch = 0; launch < 2; ++launch)
        CHECK_ERROR(gather(3, from, out), clsafe::limit_error, "gather", "needs its accesses checked",
                    "bounds::off");
    CHECK(out.read() == words{7, 7, 7});
    gather.with({.bounds = clsafe::bounds::off})(3, from, out);
    CHECK(out.read() == words{0, 1, 2});
    CHECK_ERROR(gather(3, from, out), clsafe::limit_error, "bounds::off");
}

TEST_CASE("a driver that refuses 65,536 groups without saying so gets them in parts") {
    const strict::scope limits{{.discrete = true, .most_groups = 65535}};
    const clsafe::queue q{{.slice = std::chrono::hours{1}}};
    constexpr std::uint32_t groups = 200'000;
    const range items = range{2 * groups}.local(2);
    words wanted(2 * groups);
    CHECK(test::plain{q, quirks_cl}.launch("groups", items, {wanted}) == CL_OUT_OF_RESOURCES);

    clsafe::buffer<std::uint32_t> out{q, wanted.size()};
    const clsafe::any_kernel kernel{clsafe::program{q, quirks_cl}, "groups"};
    for (int launch = 0; launch < 3; ++launch) kernel(items, out);
    for (std::uint32_t i = 0; i < wanted.size(); ++i) wanted[i] = 3 * (i / 2);
    CHECK(out.read() == wanted);
    CHECK(!kernel.report().careful);
    CHECK_ERROR(kernel(items.whole(), out), clsafe::limit_error, "65535 groups", ".whole()");
}

TEST_CASE("a sealed kernel with no group size is left to a driver that may take few groups") {
    const strict::scope limits{strict::profile("rusticl-gpu")};
    const clsafe::queue q{{.device = "imitated"}};
    clsafe::buffer<std::uint32_t> out{q, 1 << 18};
    // Its parameters have qualifiers here, but no names.
    sealed(q, "ids")(out.size(), out);
    CHECK(out.read() == test::iota<std::uint32_t>(out.size()));
}

TEST_CASE("a compiled-in group size runs above the limit that AMD's driver reports") {
    const strict::scope limits{strict::profile("amd")};
    const clsafe::queue q{{.device = "imitated"}};
    REQUIRE(q.device().limits().group == 256);
    const clsafe::program program{q, quirks_cl};
    clsafe::buffer<std::uint32_t> out{q, 1024};
    clsafe::any_kernel{program, "wide"}(1024, out);
    CHECK(out.read() == test::iota<std::uint32_t>(1024));

    out.fill(0);
    clsafe::any_kernel{program, "groups"}(range{1024}.local(512), out);
    CHECK(out.read()[511] == 0);
    CHECK(out.read()[512] == 1);
}

TEST_CASE("a GPU's slices follow the host's clock, even where a profile's timer reads too low") {
    const strict::scope limits{{.discrete = true, .timer_divisor = 200}};
    const clsafe::queue q{{.profile = true}};
    clsafe::buffer<std::uint32_t> out{q, 1 << 22};
    const clsafe::any_kernel ids{clsafe::program{q, quirks_cl}, "ids"};
    ids(range{out.size()}.whole(), out);
    CHECK(ids.report().device_time > 2 * q.profile().at(0).device_time);
}
