// `clsafe::KernelFunctor`.
//
// It holds a `cl::KernelFunctor`, and hands the core what that would hand the driver. A launch that the core
// cannot protect goes to the held functor, so it behaves, and fails, as it did before.
#pragma once

#include "../foreign.hpp"
#include "clhpp_headers.hpp"
#include "describe.hpp"

namespace clsafe::detail {
struct enqueue_reader;
}

/// The members of `cl::EnqueueArgs` are open only to `cl::KernelFunctor`, and so also to this specialisation.
template <>
class cl::KernelFunctor<clsafe::detail::enqueue_reader> {
public:
    static cl_command_queue queue_of(const EnqueueArgs& args) { return args.queue_(); }

    static void describe(const EnqueueArgs& args, clsafe::detail::raw_launch& launch) {
        launch.dimensions = static_cast<cl_uint>(args.global_.dimensions());
        launch.global = args.global_.get();
        launch.offset = args.offset_.dimensions() != 0 ? args.offset_.get() : nullptr;
        launch.local = args.local_.dimensions() != 0 ? args.local_.get() : nullptr;
        // CLHPP passes its events to the driver in the same way.
        launch.wait_list = {reinterpret_cast<const cl_event*>(args.events_.data()), args.events_.size()};
    }
};

namespace clsafe {
namespace detail {

/// `cl::EnqueueArgs` with the call site, which a call with a parameter pack cannot take as a default.
struct placed_enqueue {
    placed_enqueue(const cl::EnqueueArgs& given, call_site site = call_site::here())
        : args{given}, where{site} {}
    /// For what converts to `cl::EnqueueArgs`, such as a lone `cl::NDRange`, and for a braced list.
    placed_enqueue(const cl::NDRange& global, call_site site = call_site::here())
        : made{std::in_place, global}, args{*made}, where{site} {}
    template <class First, class Second>
    requires std::is_constructible_v<cl::EnqueueArgs, First, Second> placed_enqueue(
        First&& first, Second&& second, call_site site = call_site::here())
        : made{std::in_place, first, second}, args{*made}, where{site} {}
    template <class First, class Second, class Third>
    requires std::is_constructible_v<cl::EnqueueArgs, First, Second, Third> placed_enqueue(
        First&& first, Second&& second, Third&& third, call_site site = call_site::here())
        : made{std::in_place, first, second, third}, args{*made}, where{site} {}
    template <class First, class Second, class Third, class Fourth>
    requires std::is_constructible_v<cl::EnqueueArgs, First, Second, Third, Fourth> placed_enqueue(
        First&& first, Second&& second, Third&& third, Fourth&& fourth, call_site site = call_site::here())
        : made{std::in_place, first, second, third, fourth}, args{*made}, where{site} {}
    placed_enqueue(cl::CommandQueue& queue, const auto& events, const cl::NDRange& offset,
                   const cl::NDRange& global, const cl::NDRange& local, call_site site = call_site::here())
        : made{std::in_place, queue, events, offset, global, local}, args{*made}, where{site} {}
    placed_enqueue(const placed_enqueue&) = delete;
    placed_enqueue& operator=(const placed_enqueue&) = delete;

    std::optional<cl::EnqueueArgs> made;
    const cl::EnqueueArgs& args;
    call_site where;
};

/// What CLHPP passes as shared virtual memory: pointers, `cl::pointer` and vectors.
template <class T>
concept svm_argument = std::is_pointer_v<T> || requires(const T& value) {
    value.get_deleter();
} || requires(const T& value) {
    value.get_allocator();
};

template <class T>
raw_argument raw_argument_of(const T& value) {
    using handler = cl::detail::KernelArgumentHandler<T>;
    using enum raw_argument::known;
    raw_argument::known type = nothing;
    if constexpr (std::is_base_of_v<cl::Memory, T>)
        type = is_memory;
    else if constexpr (std::is_floating_point_v<T>)
        type = is_real;
    else if constexpr (std::is_integral_v<T>)
        type = is_integer;
    return {handler::ptr(value), handler::size(value), type};
}

}  // namespace detail

/// Replaces `cl::KernelFunctor`, with the same constructors, arguments and result:
///
///     clsafe::KernelFunctor<float, cl::Buffer, cl::Buffer> saxpy{program, "saxpy"};
///     cl::Event done = saxpy(cl::EnqueueArgs{queue, cl::NDRange{n}}, 2.0f, x, y);
///
/// What clsafe finds is thrown as a `clsafe::error`, whether CLHPP's own exceptions are on or off.
template <class... Params>
class KernelFunctor {
public:
    using result_type = cl::Event;

    KernelFunctor(const cl::Kernel& kernel) : plain_{kernel} {}
    KernelFunctor(const cl::Program& program, const cl::string& name, cl_int* error = nullptr)
        : program_{program}, plain_{program, name, error} {}

    cl::Event operator()(const detail::placed_enqueue& enqueue,
                         const std::remove_reference_t<Params>&... arguments) {
        cl::Event event;
        if (launch(enqueue, event, arguments...)) return event;
        return plain_(enqueue.args, arguments...);
    }

    cl::Event operator()(const detail::placed_enqueue& enqueue,
                         const std::remove_reference_t<Params>&... arguments, cl_int& error) {
        cl::Event event;
        error = CL_SUCCESS;
        if (launch(enqueue, event, arguments...)) return event;
        return plain_(enqueue.args, arguments..., error);
    }

#if CL_HPP_TARGET_OPENCL_VERSION >= 200
    cl_int setSVMPointers(const cl::vector<void*>& pointers) {
        uses_svm_ = true;
        return plain_.setSVMPointers(pointers);
    }
    template <class First, class... Rest>
    cl_int setSVMPointers(const First& first, Rest&... rest) {
        uses_svm_ = true;
        return plain_.setSVMPointers(first, rest...);
    }
#endif

    cl::Kernel getKernel() { return kernel_; }

    /// Why the last launch was left to CLHPP, with no protection. It is empty if that launch was protected.
    const std::string& unprotected_because() const { return unprotected_; }

private:
    using reader = cl::KernelFunctor<detail::enqueue_reader>;

    /// False if the launch is left to CLHPP.
    template <class... Arguments>
    bool launch(const detail::placed_enqueue& enqueue, cl::Event& event, const Arguments&... arguments) {
        if constexpr ((detail::svm_argument<Arguments> || ...)) {
            unprotected_ = "it uses shared virtual memory";
            return false;
        } else {
            if (!takes_every_argument()) return false;
            const std::array<detail::raw_argument, sizeof...(Params)> raw{
                detail::raw_argument_of(arguments)...};
            detail::raw_launch request;
            reader::describe(enqueue.args, request);
            request.arguments = raw;
            request.wants_events = true;
            request.where = enqueue.where;
            detail::raw_outcome outcome =
                detail::core::launch_unwatched(state_, reader::queue_of(enqueue.args), request);
            unprotected_ = std::move(outcome.unprotected);
            if (!outcome.launched) return false;
            event() = outcome.last;
            detail::release_if_set(outcome.first);
            if (outcome.fault) std::rethrow_exception(outcome.fault);
            set_arguments(raw);
            return true;
        }
    }

    /// The program may set further arguments, or SVM pointers, on the kernel itself. They cannot be read
    /// back.
    bool takes_every_argument() {
        if (state_.native == nullptr && kernel_() != nullptr) {
            state_.native = kernel_();
            clGetKernelInfo(kernel_(), CL_KERNEL_NUM_ARGS, sizeof parameter_count_, &parameter_count_,
                            nullptr);
        }
        if (uses_svm_) unprotected_ = "it uses shared virtual memory";
        if (parameter_count_ > sizeof...(Params))
            unprotected_ = "some of its arguments are not passed through the functor";
        return !uses_svm_ && parameter_count_ <= sizeof...(Params);
    }

    /// A call of `cl::KernelFunctor` leaves its arguments set, and the program may enqueue the kernel itself.
    void set_arguments(std::span<const detail::raw_argument> raw) {
        for (cl_uint i = 0; i < raw.size(); ++i) clSetKernelArg(kernel_(), i, raw[i].size, raw[i].data);
    }

    cl::Program program_;  ///< Intel's CPU runtime gives no source for a program that only its kernels hold.
    cl::KernelFunctor<const std::remove_reference_t<Params>&...> plain_;
    cl::Kernel kernel_ = plain_.getKernel();
    detail::core::unwatched_kernel state_;
    cl_uint parameter_count_ = 0;
    bool uses_svm_ = false;
    std::string unprotected_;
};

/// As `queue.finish()`, and throws the fault of any `KernelFunctor` launch on the queue that has not been
/// thrown yet.
[[maybe_unused]] static void finish(const cl::CommandQueue& queue, call_site where = call_site::here()) {
    if (queue() == nullptr) throw error{"a queue", where, {"is null"}};
    detail::core::finish_unwatched(queue(), where);
}

}  // namespace clsafe
