// calls/: programs, kernels, queues and events, and the forms of a launch.
#include <optional>

#include "calls.hpp"

namespace bench {
namespace {

using declared_saxpy = clsafe::kernel<int, float, clsafe::in<float>, clsafe::inout<float>>;
constexpr clsafe::dim<"n"> n;
using contracted_saxpy = clsafe::kernel<clsafe::length<int, n>, float, clsafe::in<float, n>,
                                        clsafe::inout<float, n>, clsafe::over<n>>;

c_buffer<float> view(c_buffer<float>& whole, std::size_t first, std::size_t count) {
    const cl_buffer_region region{first * sizeof(float), count * sizeof(float)};
    return {owned_mem{created("clCreateSubBuffer", clCreateSubBuffer, whole.get(), cl_mem_flags{0},
                              cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &region)},
            count};
}
auto view(clsafe::buffer<float>& whole, std::size_t first, std::size_t count) {
    return whole.view(first, count);
}

/// Makes a view of each part in turn and launches on it. The parts meet any sub-buffer alignment.
const auto view_launches = [](auto& api, call_data& data) {
    const std::size_t part = data.x.size() / static_cast<std::size_t>(data.times);
    return device_trial(api, data.wanted,
                        [&data, part, saxpy = api.template kernel<kernels::saxpy>(),
                         x = api.upload(std::span{data.x}.first(part))](auto& whole) mutable {
                            for (std::size_t first = 0; first < data.x.size(); first += part) {
                                auto y = view(whole, first, part);
                                saxpy(extent<1>{part}, as_int(part), 1.0f, x, y);
                            }
                        });
};

/// Times `make(api)()`, which gives a saxpy kernel. The check launches the last one made.
template <class Make>
auto constructions(Make make) {
    return [make](auto& api, call_data& data) {
        auto last = std::make_shared<std::optional<decltype(make(api)())>>();
        return trial{.run = copyable([&data, last, maker = make(api)]() mutable {
                         for (int i = 0; i < data.times; ++i) last->emplace(maker());
                     }),
                     .check = [&api, &data, last](bool thorough) {
                         auto x = api.upload(data.x);
                         auto y = api.upload(floats(data.x.size()));
                         (**last)(extent<1>{data.x.size()}, as_int(data.x.size()), 1.0f, x, y);
                         data.wanted.check_on_device(api, y, thorough);
                     }};
    };
}

const auto from_built_program = []<class Api>(Api& api) {
    if constexpr (is_safe<Api>)
        return [program = clsafe::program{api.queue(), axpy_cl}] {
            return safe_launcher<declared_saxpy>{{program, "saxpy"}};
        };
    else
        return [&api, program = api.build(axpy_cl.text)] {
            return c_kernel{api.queue(), program.get(), "saxpy"};
        };
};

const auto from_source_again = [](auto& api) {
    return [&api] { return api.template kernel<kernels::saxpy>(); };
};

/// `launch(api)` gives what is called as saxpy, by `loop(api, times, body)`.
template <class Launch, class Loop>
auto launches(Launch launch, Loop loop) {
    return [=](auto& api, call_data& data) {
        return device_trial(
            api, data.wanted,
            [&api, &data, loop, saxpy = launch(api), x = api.upload(data.x)](auto& y) mutable {
                loop(api, data.times,
                     [&] { saxpy(extent<1>{data.x.size()}, as_int(data.x.size()), 1.0f, x, y); });
            });
    };
}

const auto usual_kernel = [](auto& api) { return api.template kernel<kernels::saxpy>(); };

/// In the C column it is the usual kernel.
template <class Make>
auto other_kernel(Make make) {
    return [make]<class Api>(Api& api) {
        if constexpr (is_safe<Api>)
            return safe_launcher<decltype(make(api.queue()))>{make(api.queue())};
        else
            return usual_kernel(api);
    };
}

const auto plain_loop = [](auto&, int times, auto body) {
    for (int i = 0; i < times; ++i) body();
};

const auto repeat_loop = []<class Api>(Api& api, int times, auto body) {
    if constexpr (is_safe<Api>)
        clsafe::repeat(api.queue(), times, body);
    else
        plain_loop(api, times, body);
};

/// A plain loop with `step(api)` after each launch.
template <class Step>
auto each_then(Step step) {
    return [step](auto& api, int times, auto body) { plain_loop(api, times, [&] { body(), step(api); }); };
}

const auto finish = [](auto& api) { api.finish(); };

const auto wait_for_marker = []<class Api>(Api& api) {
    if constexpr (is_safe<Api>) {
        api.queue().mark().wait();
    } else {
        cl_event marker = nullptr;
        check(clEnqueueMarkerWithWaitList(api.queue(), 0, nullptr, &marker), "clEnqueueMarkerWithWaitList");
        wait_and_release(marker);
    }
};

const auto make_queue = []<class Api>(Api& api) {
    if constexpr (is_safe<Api>)
        api.queue().another();
    else
        clReleaseCommandQueue(
            created("clCreateCommandQueue", clCreateCommandQueue, api.context(), api.device(), 0u));
};

const auto make_sampler = []<class Api>(Api& api) {
    if constexpr (is_safe<Api>)
        clsafe::sampler{api.queue()};
    else
        clReleaseSampler(created("clCreateSampler", clCreateSampler, api.context(), cl_bool{CL_FALSE},
                                 cl_addressing_mode{CL_ADDRESS_CLAMP_TO_EDGE},
                                 cl_filter_mode{CL_FILTER_NEAREST}));
};

}  // namespace

void add_object_calls(suite& all) {
    add_call(all, "kernel", 256, 100, constructions(from_built_program), digit);
    add_call(all, "kernel_from_again", 256, 3, constructions(from_source_again), digit);
    const auto add_launch = [&](const std::string& name, int times, auto launch, auto loop) {
        add_call(all, name, 256, times, launches(launch, loop),
                 [times](std::size_t i) { return static_cast<float>(times) * digit(i); });
    };
    const auto program_on = [](const clsafe::queue& q) { return clsafe::program{q, axpy_cl}; };
    add_launch("launch/contracts", 2000, other_kernel([=](auto& q) {
                   return contracted_saxpy{program_on(q), "saxpy"};
               }),
               plain_loop);
    add_launch("launch/any_kernel", 2000, other_kernel([=](auto& q) {
                   return clsafe::any_kernel{program_on(q), "saxpy"};
               }),
               plain_loop);
    add_launch("launch/adopted", 2000, other_kernel([=](auto& q) {
                   return declared_saxpy::adopt(q, declared_saxpy{program_on(q), "saxpy"}.native());
               }),
               plain_loop);
    add_launch("launch/repeat", 2000, usual_kernel, repeat_loop);
    add_launch("launch_and/finish", 200, usual_kernel, each_then(finish));
    add_launch("launch_and/event", 200, usual_kernel, each_then(wait_for_marker));
    add_launch("launch_and/new_queue", 20, usual_kernel, each_then(make_queue));
    add_launch("launch_and/new_sampler", 200, usual_kernel, each_then(make_sampler));
    constexpr int parts = 200;
    constexpr std::size_t part = 1024;
    add_call(all, "launch/view", parts * part, parts, view_launches,
             [](std::size_t i) { return digit(i % part); });
}

}  // namespace bench
