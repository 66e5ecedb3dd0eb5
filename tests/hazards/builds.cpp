// Builds under the strict driver: missing features, and the disk cache.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <clsafe/detail/driver/build_cache.hpp>
#include <csignal>

#include "strict/strict.hpp"
#include "support/plain.hpp"
#include "support/scratch.hpp"
#include "support/test.hpp"

namespace {

using namespace clsafe;
using detail::build_cache;
namespace fs = std::filesystem;

TEST_CASE("hazard 22: double on a device without it is a limit_error") {
    REQUIRE(strict::active());
    const strict::scope scope{{.no_double = true}};
    const queue q{settings{.cache_dir = ""}};
    const char* const text = "typedef\ndouble2 real;\n__kernel void k(__global real* y) { y[0] = 1; }";
    CHECK(test::plain{q, text}.build_status == CL_BUILD_PROGRAM_FAILURE);
    CHECK_ERROR((program{q, text}), limit_error, "uses double2 at <source>:2", "cl_khr_fp64", "use float");

    const program either{q, R"(
        #ifdef cl_khr_fp64
        typedef double real;
        #else
        typedef float real; // not double
        #endif
        __kernel void k(__global real* y) { y[0] = 1; })"};
    CHECK_NOTHROW((kernel<out<float>>{either, "k"}));
    CHECK_ERROR((kernel<out<double>>{either, "k"}), signature_error, "__global float*");
}

TEST_CASE("long on an embedded device without it is a limit_error") {
    const strict::scope scope{strict::profile("embedded")};
    const queue q{settings{.cache_dir = ""}};
    const char* const text = "__kernel void k(__global int* y) {\nulong2 wide = 1; y[0] = wide.x; }";
    CHECK(test::plain{q, text}.build_status == CL_BUILD_PROGRAM_FAILURE);
    CHECK_ERROR((program{q, text}), limit_error, "uses ulong2 at <source>:2", "no 64-bit integers");
}

std::vector<fs::path> files_in(const fs::path& folder) { return {fs::directory_iterator{folder}, {}}; }

/// One start of a program that has a cache.
struct start {
    int result = 0;
    long source_builds = 0;

    start(const fs::path& file, const fs::path& cache) {
        const strict::scope scope{{}};
        const queue q{settings{.bounds = bounds::off, .cache_dir = cache.string()}};
        buffer<int> y{q, 1};
        kernel<out<int>>{program{q, load(file)}, "k"}(1, y);
        result = y.read()[0];
        source_builds = strict::count().source_builds;
    }
};

TEST_CASE("hazard 23: a stale, damaged or unwritable cache is rebuilt") {
    REQUIRE(strict::active());
    const test::scratch_folder folder;
    const fs::path cache = folder.path() / "cache";
    const fs::path file =
        folder.write("k.cl", "#include \"value.h\"\n__kernel void k(__global int* y) { y[0] = VALUE; }");
    folder.write("value.h", "#define VALUE 1");
    CHECK(start{file, cache}.source_builds > 0);
    const start warm{file, cache};
    CHECK(warm.result == 1);
    CHECK(warm.source_builds == 0);

    const auto rebuilt_after = [&](const std::function<std::string(std::string)>& change) {
        for (const fs::path& entry : files_in(cache))
            folder.write(entry, change(*detail::read_file(entry, SIZE_MAX)));
        const start again{file, cache};
        return again.result == 1 && again.source_builds > 0;
    };
    CHECK(rebuilt_after([](const std::string& entry) { return entry.substr(0, entry.size() / 2); }));
    CHECK(rebuilt_after([](std::string entry) { return entry[entry.size() - 100] ^= 1, entry; }));

    // As another version of the driver left it.
    const std::string version = "\n" + devices().front().driver_version() + "\n";
    CHECK(rebuilt_after([&](std::string entry) { return entry.at(entry.find(version) + 1) ^= 1, entry; }));

    // Whole, but with a binary that the driver refuses.
    CHECK(rebuilt_after([](const std::string& entry) {
        const std::size_t key_size = std::stoul(entry.substr(std::string_view{"clsafe 1 "}.size(), 20));
        return build_cache::encode(entry.substr(entry.find('\n') + 1, key_size),
                                   "not a binary of this driver");
    }));
    CHECK(start{file, cache}.source_builds == 0);

    {
        // The main file stays the same, so a cache keyed by it would hand out this binary.
        const queue q{settings{.cache_dir = cache.string()}};
        const std::vector<unsigned char> kept = program{q, load(file)}.binary();
        folder.write("value.h", "#define VALUE 2");
        buffer<int> y{q, 1};
        kernel<out<int>>{program::from_binary(q, kept), "k"}(1, y);
        CHECK(y.read()[0] == 1);
    }
    CHECK(start{file, cache}.result == 2);

    // Not even root can make a folder inside a file.
    CHECK(start{file, file / "cache"}.result == 2);
}

TEST_CASE("options that the driver takes from the environment are part of the cache's key") {
    const test::scratch_folder folder;
    const fs::path cache = folder.path() / "cache";
    const fs::path file = folder.write("k.cl", "__kernel void k(__global int* y) { y[0] = 1; }");
    CHECK(start{file, cache}.source_builds > 0);
    CHECK(start{file, cache}.source_builds == 0);
    for (const char* variable : {"AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND"}) {
        const test::scoped_variable options{variable, "-cl-fast-relaxed-math"};
        CHECK(start{file, cache}.source_builds > 0);
        CHECK(start{file, cache}.source_builds == 0);
    }
    // The cache cannot see when that file changes.
    const test::scoped_variable options{"AMD_OCL_BUILD_OPTIONS", "-include more.h"};
    CHECK(start{file, cache}.source_builds > 0);
    CHECK(start{file, cache}.source_builds > 0);
}

TEST_CASE("only the user can read the cache, and a relative XDG_CACHE_HOME is ignored") {
    const test::scratch_folder home;
    const test::scoped_variable home_variable{"HOME", home.path().c_str()};
    const test::scoped_variable relative{"XDG_CACHE_HOME", "relative-cache"};
    const fs::path folder = home.path() / ".cache" / "clsafe";
    const auto others_may_use = [](const fs::path& path) {
        return (fs::status(path).permissions() & ~fs::perms::owner_all) != fs::perms::none;
    };
    build_cache{std::nullopt}.store("the source", "binary");
    CHECK(!fs::exists("relative-cache"));
    CHECK(!others_may_use(folder));
    CHECK(!others_may_use(folder.parent_path()));
    CHECK(!others_may_use(files_in(folder).at(0)));

    fs::permissions(folder, fs::perms::all);
    build_cache{folder.string()}.store("in a folder that the user chose", "binary");
    CHECK(others_may_use(folder));
    build_cache{std::nullopt}.store("in the default folder, as an earlier release left it", "binary");
    CHECK(!others_may_use(folder));
}

TEST_CASE("hazard 23: killing a process while it writes the cache harms no later run") {
    const test::scratch_folder folder;
    const build_cache cache{folder.path().string()};
    const std::string binaries[] = {std::string(300'000, 'a'), std::string(500'000, 'b')};
    for (unsigned round = 0; round < 8; ++round) {
        cache.store("key", binaries[0]);
        // Two writers at once, which the file size limit kills in the middle of an entry, or the parent
        // anywhere.
        pid_t writers[2];
        for (pid_t& writer : writers) {
            writer = fork();
            REQUIRE(writer >= 0);
            if (writer != 0) continue;
            std::signal(SIGXFSZ, SIG_DFL);
            const rlimit size{400'000, 400'000}, no_core{0, 0};
            setrlimit(RLIMIT_CORE, &no_core);
            if (&writer == writers) setrlimit(RLIMIT_FSIZE, &size);
            for (std::size_t i = 0; i < 1000; ++i) cache.store("key", binaries[i % 2]);
            _exit(0);
        }
        int status = 0;
        waitpid(writers[0], &status, 0);
        CHECK(WIFSIGNALED(status));
        kill(writers[1], SIGKILL);
        waitpid(writers[1], &status, 0);
        const std::string found = cache.load("key");
        CHECK((found == binaries[0] || found == binaries[1]));
    }
    CHECK(files_in(folder.path()).size() > 8);
}

TEST_CASE("the cache is bounded, drops what was used longest ago, and leaves other files alone") {
    const test::scratch_folder folder;
    const build_cache cache{folder.path().string()};
    cache.store("used", "binary");
    fs::resize_file(folder.write("notes.txt", ""), build_cache::most_bytes);
    const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours{100};
    for (const fs::path& file : files_in(folder.path())) fs::last_write_time(file, long_ago);
    for (int i = 1; i <= 8; ++i) {
        const fs::path file = folder.write("draft-" + std::to_string(i) + ".clsafe", "");
        fs::resize_file(file, build_cache::most_bytes / 4);
        fs::last_write_time(file, long_ago + std::chrono::hours{i});
    }
    CHECK(cache.load("used") == "binary");
    cache.store("new", "other");

    std::uint64_t total = 0;
    for (const fs::path& file : files_in(folder.path()))
        total += file.extension() == ".clsafe" ? fs::file_size(file) : 0;
    CHECK(total <= build_cache::most_bytes);
    CHECK(cache.load("used") == "binary");
    CHECK(cache.load("new") == "other");
    CHECK(fs::exists(folder.path() / "draft-8.clsafe"));
    CHECK(fs::exists(folder.path() / "notes.txt"));
}

TEST_CASE("kernels of one source and options share a build, with the compiler's usual macros foreseen") {
    REQUIRE(strict::active());
    static constexpr source text = R"(
        #ifndef GUARD
        #if __OPENCL_VERSION__ >= CL_VERSION_1_2 && defined(cl_khr_fp64) && !defined(__CUDACC__)
        __kernel void a(__global int* y) {}
        __kernel void b(__global int* y) {}
        #endif
        #endif)";
    const strict::scope scope{{}};
    const queue q{settings{.cache_dir = ""}};
    const kernel_from<text, "a"> a{q};
    const kernel_from<text, "b"> b{q.another()};
    CHECK(strict::count().builds == 1);
    const kernel_from<text, "b"> other{q, "-DOTHER"};
    CHECK(strict::count().builds == 2);
}

}  // namespace
