#include <algorithm>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <thread>

#include "support/json.hpp"
#include "support/scratch.hpp"
#include "support/test.hpp"

namespace {

using clsafe::buffer;
using clsafe::queue;
using clsafe::settings;
using uints = std::vector<unsigned>;

constexpr clsafe::source queues_cl = R"(
    __kernel void add(__global uint* a, uint amount) { a[get_global_id(0)] += amount; }
    __kernel void churn(__global uint* a, int rounds) {
        uint x = a[get_global_id(0)];
        for (int i = 0; i < rounds; ++i) x = x * 1664525u + (x >> 9) + 1;
        a[get_global_id(0)] = x;
    })";
using add_kernel = clsafe::kernel_from<queues_cl, "add">;
using churn_kernel = clsafe::kernel_from<queues_cl, "churn">;

/// Runs `work(0)` to `work(3)` at once, and passes their exceptions on.
void on_four_threads(const std::function<void(unsigned)>& work) {
    std::vector<std::future<void>> threads;
    for (unsigned t = 0; t < 4; ++t) threads.push_back(std::async(std::launch::async, work, t));
    for (std::future<void>& thread : threads) thread.get();
}

// This comes first, while no driver has been started.
TEST_CASE("queues that threads open at once share a context") {
    std::optional<queue> opened[4];
    on_four_threads([&](unsigned t) { opened[t].emplace(); });
    for (const auto& q : opened) CHECK(q->native_context() == opened[0]->native_context());
    CHECK(opened[0]->native() != opened[1]->native());
}

TEST_CASE("CLSAFE_DEVICE takes an index or part of a name, and a setting overrides it") {
    const clsafe::device usual = queue{}.device();
    const std::vector<clsafe::device> all = clsafe::devices();
    const auto index = std::ranges::find(all, usual.native(), &clsafe::device::native) - all.begin();
    std::string shouted = usual.name();
    for (char& c : shouted) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    for (const std::string& request : {std::to_string(index), shouted}) {
        const test::scoped_variable variable{"CLSAFE_DEVICE", request.c_str()};
        CHECK(queue{}.device().name() == usual.name());
    }
    const test::scoped_variable variable{"CLSAFE_DEVICE", "no such thing"};
    CHECK_ERROR((queue{}), clsafe::device_error, "(queues.cpp:", "'no such thing'",
                std::to_string(index) + ": " + usual.name());
    CHECK(queue{settings{.device = shouted}}.device().name() == usual.name());
    CHECK(queue{usual}.native_device() == usual.native());
    CHECK_ERROR(queue{settings{.device = std::to_string(all.size())}}, clsafe::device_error,
                "no device that");
}

TEST_CASE("a setting that makes no sense is refused") {
    for (const char* value : {"fast", "0", "-5", "1,5", "1.2.3"}) {
        const test::scoped_variable variable{"CLSAFE_SLICE_MS", value};
        CHECK_ERROR((queue{}), clsafe::error, "CLSAFE_SLICE_MS takes milliseconds");
    }
    const test::scoped_variable variable{"CLSAFE_BOUNDS", "sometimes"};
    CHECK_ERROR((queue{}), clsafe::error, "CLSAFE_BOUNDS=sometimes", "new, always or off");
    CHECK_ERROR((queue{settings{.bounds = clsafe::bounds::off, .trace = "/no/such/folder/trace.json"}}),
                clsafe::error, "cannot write the trace file '/no/such/folder/trace.json'");
}

TEST_CASE("an event tells when the work before it is done") {
    const queue q, other = q.another();
    CHECK(clsafe::event{}.done());
    buffer<unsigned> b{q, 1 << 18};
    b.fill(3);
    const clsafe::event filled = q.mark();
    other.wait_for(filled);
    other.wait_for(clsafe::event{});
    other.finish();
    CHECK(filled.done());
    const auto written = b.write_async(uints(1 << 18, 3));
    q.finish();
    CHECK(written.done());
    auto read = b.read_async();
    while (!read.done()) std::this_thread::yield();
    CHECK(read.get() == uints(1 << 18, 3));
}

TEST_CASE("uses of one buffer on several queues stay in order") {
    const queue q{settings{.slice = std::chrono::seconds{1}, .bounds = clsafe::bounds::off}};
    const queue second = q.another(), third;
    const churn_kernel churn{q};
    const add_kernel add{q};
    const int rounds = q.device().type() == clsafe::device_type::simulator ? 50 : 20'000;
    buffer<unsigned> b{q, 64}, copy{third, 64};
    unsigned expected = 0;
    for (unsigned turn = 0; turn < 20; ++turn) {
        churn(64, b, rounds);
        add.on(second)(64, b, 7);
        copy.copy_from(b);
        for (int i = 0; i < rounds; ++i) expected = expected * 1664525U + (expected >> 9) + 1;
        CHECK(copy.on(second).read() == uints(64, expected + 7));
        b.on(third).write_async(uints(64, expected = turn));
    }
    CHECK_FALSE(churn.report().careful);
}

TEST_CASE("many threads share a kernel, a queue and a buffer") {
    const queue q;
    if (test::skip(test::runs_on(q, "oclgrind"), "Oclgrind's runtime is not thread-safe")) return;
    const add_kernel add{q};
    buffer<unsigned> shared{q, 64}, parts{q, 4 * 64};
    on_four_threads([&](unsigned t) {
        const queue own = t < 2 ? q : q.another();
        for (unsigned round = 1; round <= 100; ++round) {
            buffer<unsigned> mine{own, 64};
            add.on(own)(64, mine, t + round);
            add.on(own)(64, shared, t);
            parts.view(64 * t, 64).on(own).write(uints(64, round));
            const uints result = round % 2 == 0 ? mine.read() : mine.read_async().get();
            if (result != uints(64, t + round)) FAIL_CHECK("thread ", t, " is wrong in round ", round);
        }
    });
    CHECK(shared.read() == uints(64, 600));
    CHECK(parts.read() == uints(4 * 64, 100));
    CHECK(q.memory().live_bytes == 5 * 64 * 4);
}

TEST_CASE("a profile counts each kernel's launches, fast or careful") {
    CHECK_ERROR(queue{settings{.trace = ""}}.profile(), clsafe::error, ".profile = true");
    const queue q{settings{.slice = std::chrono::seconds{1}, .profile = true}};
    const add_kernel add{q};
    const churn_kernel churn{q};
    buffer<unsigned> b{q, 64};
    for (int i = 0; i < 30; ++i) add(64, b, 1);
    churn(64, b, 500);
    std::map<std::string, std::size_t> launches;
    const std::vector<clsafe::kernel_profile> profile = q.profile();
    for (const clsafe::kernel_profile& p : profile) {
        launches[p.kernel] = p.launches;
        CHECK(p.slices >= p.launches);
        CHECK(p.device_time >= p.longest_slice);
        CHECK(p.longest_slice.count() > 0);
    }
    REQUIRE(launches == std::map<std::string, std::size_t>{{"add", 30}, {"churn", 1}});
    CHECK(profile[0].device_time >= profile[1].device_time);
    CHECK(q.another().profile().empty());
}

TEST_CASE("a trace is complete JSON at any time, whatever the names in it") {
    const test::scratch_folder scratch;
    const std::filesystem::path folder = scratch.path() / "%s '";
    std::filesystem::create_directory(folder);
    const test::scoped_variable variable{"CLSAFE_TRACE", (folder / "t.json").string().c_str()};
    const auto events = [&] {
        std::ifstream file{folder / "t.json", std::ios::binary};
        return test::json_reader::read(std::string{std::istreambuf_iterator{file}, {}}).items;
    };
    CHECK_THROWS_AS(queue{settings{.device = "no such thing"}}, clsafe::device_error);
    CHECK(events().size() == 2);
    const queue q{settings{.slice = std::chrono::seconds{1}}};
    const queue respelled{settings{.trace = (folder / "." / "t.json").string()}};
    CHECK(events().size() == 4);

    // A quote, a control, a good sequence, Latin-1, an overlong form, a surrogate and a cut sequence.
    const clsafe::call_site odd{"\"},\n\x01 \xc3\xa9 \xe9 \xe0\x80\x80 \xed\xa0\x80 \xf0\x9f", 7};
    clsafe::source named = queues_cl;
    named.name = "a\\b\t.cl";
    const clsafe::any_kernel add{clsafe::program{q, named}, "add"};
    buffer<unsigned> b{q, 64};
    b.on(respelled).write(uints(64, 1), odd);
    for (int i = 0; i < 50; ++i) add(64, b, 1);
    CHECK(b.read_async().get() == uints(64, 51));
    CHECK_THROWS_AS(add.with({.bounds = clsafe::bounds::always})({clsafe::range{65}, {"stray.cpp", 1}}, b, 1),
                    clsafe::bounds_error);

    std::map<std::string, std::vector<std::string>> sites;
    std::map<std::string, double> track_ends;
    for (const test::json& e : events()) {
        if (e["ph"].text != "X") continue;
        sites[e["cat"].text + " " + e["name"].text].push_back(e["args"]["site"].text);
        if (e["pid"].text != "2") continue;
        double& end = track_ends[e["tid"].text];
        CHECK(std::stod(e["ts"].text) >= end);
        end = std::stod(e["ts"].text) + std::stod(e["dur"].text);
    }
    CHECK(sites["kernel add"].size() >= 50);
    CHECK_MENTIONS(sites["kernel add"].at(0), "queues.cpp:");
    CHECK(sites["kernel add"].back() == "stray.cpp:1");
    CHECK_MENTIONS(sites["build a\\b\t.cl"].at(0), "queues.cpp:");
    CHECK_MENTIONS(sites["transfer a read"].at(0), "queues.cpp:");
    CHECK_MENTIONS(sites["transfer a write"].at(0), "\"},\n\x01 \xc3\xa9 \xc3\xa9 ", ":7");
}

std::optional<add_kernel> global_kernel;
buffer<unsigned> global_buffer;
clsafe::pinned_array<unsigned> global_array;
std::optional<clsafe::mapping<unsigned>> global_mapping;

// The process must then exit cleanly.
TEST_CASE("global objects may have work under way at exit") {
    const queue q{settings{.slice = std::chrono::seconds{1}, .cache_dir = ""}};
    // The source is new to the driver's cache, and the last launch is the first of the unchecked kernel.
    const auto salt = std::chrono::steady_clock::now().time_since_epoch().count();
    global_kernel.emplace(q, "-Damount=amount" + std::to_string(salt));
    global_buffer = buffer<unsigned>{q, 4096};
    global_array = {q, 4};
    global_mapping = buffer<unsigned>{q, 4}.map();
    (*global_kernel)(4096, global_buffer, 1);
    CHECK(global_buffer.read() == uints(4096, 1));
    (*global_kernel)(4096, global_buffer, 1);
}

}  // namespace
