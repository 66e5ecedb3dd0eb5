// KernelFunctor on a driver that gives a released buffer's handle to a new one before it calls back.
#ifndef CL_HPP_TARGET_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION 300
#endif
#include "strict/strict.hpp"

#include <clsafe/clhpp.hpp>

#include <set>

#include "support/test.hpp"

namespace {

/// Launches on buffers that live one after the other, so that they come to share handles.
class short_lived_buffers {
public:
    /// Adds 2 to each of `items` elements of a new buffer of `length` ones, and returns the buffer's
    /// contents.
    std::vector<int> add(std::size_t length, std::size_t items) {
        std::vector<int> host(length, 1);
        const std::size_t bytes = length * sizeof(int);
        const cl::Buffer values{context_, cl_mem_flags{CL_MEM_COPY_HOST_PTR}, bytes, host.data()};
        has_reused_a_handle |= !handles_.insert(values()).second;
        add_({queue_, cl::NDRange{items}, cl::NDRange{1}}, values);
        clsafe::finish(queue_);
        queue_.enqueueReadBuffer(values, CL_TRUE, 0, bytes, host.data());
        return host;
    }

    bool has_reused_a_handle = false;

private:
    const strict::scope limits_{{.withholds_destructor_callbacks = true}};
    clsafe::queue ours_;
    cl::Context context_ = to_clhpp_context(ours_);
    cl::CommandQueue queue_ = to_clhpp(ours_.another());
    cl::Program program_{context_, "kernel void add(global int* a) { a[get_global_id(0)] += 2; }", true};
    clsafe::KernelFunctor<cl::Buffer> add_{program_, "add"};
    std::set<cl_mem> handles_;
};

}  // namespace

TEST_CASE("a functor does not judge a buffer by the length of an earlier one with its handle") {
    short_lived_buffers buffers;
    constexpr std::size_t longest = 100;
    for (std::size_t length = 1; length <= longest; ++length)
        CHECK(buffers.add(length, length) == std::vector<int>(length, 3));
    for (std::size_t length = longest - 1; length > 0; --length)
        CHECK_ERROR(buffers.add(length, length + 1), clsafe::bounds_error, "kernel 'add'");
    test::skip(!buffers.has_reused_a_handle, "the driver gave no handle twice");
}
