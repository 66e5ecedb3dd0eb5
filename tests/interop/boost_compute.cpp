#include "twice.hpp"

#define BOOST_ALLOW_DEPRECATED_HEADERS
#include <boost/compute/algorithm/sort.hpp>

namespace {

namespace compute = boost::compute;

TEST_CASE("Boost.Compute sorts a clsafe buffer between two launches") {
    const clsafe::queue q;
    const derived_twice twice{q};
    ints host(200);
    for (std::size_t i = 0; i < host.size(); ++i) host[i] = static_cast<int>(i * 7919 % 211) - 100;
    clsafe::buffer b{q, host};
    compute::command_queue theirs{q.native()};

    twice(b.size(), b);
    const compute::buffer memory{b.native()};
    compute::sort(compute::make_buffer_iterator<int>(memory, 0),
                  compute::make_buffer_iterator<int>(memory, b.size()), theirs);
    twice(b.size(), b);

    std::sort(host.begin(), host.end());
    for (int& value : host) value *= 4;
    CHECK(b.read() == host);
    // Oclgrind aborts if Boost.Compute's cache releases programs at exit.
    compute::program_cache::get_global_cache(theirs.get_context())->clear();
}

TEST_CASE("Boost.Compute's objects are adopted") {
    const compute::device device{clsafe::queue{}.native_device()};
    const compute::context context{device};
    compute::command_queue theirs{context, device};
    const compute::buffer memory{context, 16};
    const compute::program program = compute::program::build_with_source(std::string{twice_cl.text}, context);
    ints host{1, 2, 3, 4};

    const auto q = clsafe::queue::adopt(context);
    q.wait_for(theirs.enqueue_write_buffer_async(memory, 0, 16, host.data()));
    auto b = clsafe::buffer<int, 4>::adopt(q, memory);
    declared_twice::adopt(q, program.create_kernel("twice"))(4, b);
    derived_twice{clsafe::queue::adopt(theirs)}(4, b);
    theirs.enqueue_read_buffer(memory, 0, 16, host.data());
    CHECK(host == ints{4, 8, 12, 16});
}

}  // namespace
