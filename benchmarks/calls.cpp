// calls/: the remaining public calls against their nearest C equivalent, small and large.
#include <optional>

#include "adapters/c_api.hpp"
#include "adapters/safe.hpp"
#include "expectation.hpp"

namespace bench {
namespace {

using floats = std::vector<float>;

struct call_data {
    floats x;
    expectation<float> wanted;
    int times;
    floats result = {};
};

void copy(c_api& api, const c_buffer<float>& from, c_buffer<float>& to) {
    check(clEnqueueCopyBuffer(api.queue(), from.get(), to.get(), 0, 0, to.count * sizeof(float), 0, nullptr,
                              nullptr),
          "clEnqueueCopyBuffer");
}
void copy(safe&, const clsafe::buffer<float>& from, clsafe::buffer<float>& to) { to.copy_from(from); }

c_buffer<float> view(c_buffer<float>& whole, std::size_t first, std::size_t count) {
    const cl_buffer_region region{first * sizeof(float), count * sizeof(float)};
    return {owned_mem{created("clCreateSubBuffer", clCreateSubBuffer, whole.get(), cl_mem_flags{0},
                              cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &region)},
            count};
}
auto view(clsafe::buffer<float>& whole, std::size_t first, std::size_t count) {
    return whole.view(first, count);
}

/// A closure that makes a saxpy kernel from a program that is built already.
auto kernel_maker(c_api& api, clsafe::queue&) {
    return [&api, program = api.build(axpy_cl.text)] {
        return c_kernel{api.queue(), program.get(), "saxpy"};
    };
}
auto kernel_maker(safe&, clsafe::queue& q) {
    using saxpy = clsafe::kernel<int, float, clsafe::in<float>, clsafe::inout<float>>;
    return [program = clsafe::program{q, std::string(axpy_cl.text)}]() mutable {
        return safe_launcher<saxpy>{saxpy{program, "saxpy"}};
    };
}

constexpr float fill_value = 3;

const auto fills = [](auto& api, call_data& data) {
    return device_trial(api, data.wanted, [&api, &data](auto& buffer) {
        for (int i = 0; i < data.times; ++i) api.fill(buffer, fill_value);
    });
};

const auto copies = [](auto& api, call_data& data) {
    return device_trial(api, data.wanted, [&api, &data, from = api.upload(data.x)](auto& to) {
        for (int i = 0; i < data.times; ++i) copy(api, from, to);
    });
};

const auto writes = [](auto& api, call_data& data) {
    return device_trial(api, data.wanted, [&api, &data](auto& to) {
        for (int i = 0; i < data.times; ++i) api.write(to, data.x);
    });
};

const auto reads = [](auto& api, call_data& data) {
    data.result.resize(data.x.size());
    return host_trial(&data.result, data.wanted, [&api, &data, from = api.upload(data.x)](floats& to) {
        for (int i = 0; i < data.times; ++i) api.read(from, to);
    });
};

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

/// Times the constructions alone; the check launches the last kernel made.
auto constructions(clsafe::queue& q) {
    return [&q](auto& api, call_data& data) {
        auto make = kernel_maker(api, q);
        auto last = std::make_shared<std::optional<decltype(make())>>();
        return trial{.run = copyable([&data, last, maker = std::move(make)]() mutable {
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

template <class Prepare, class Reference>
void add_call(suite& all, const std::string& name, std::size_t count, int times, Prepare prepare,
              Reference wanted) {
    all.add("calls/" + name, {.rounds = 6, .operations = times}, [=, &all] {
        const auto data =
            share(call_data{tabulate(count, digit), expectation{tabulate(count, wanted)}, times});
        return lineup{data,
                      {all.column_of<safe>(role::subject, prepare, *data),
                       all.column_of<c_api>(role::baseline, prepare, *data)}};
    });
}

}  // namespace

void add_calls(suite& all) {
    const auto filled = [](std::size_t) { return fill_value; };
    const std::size_t large = all.pick(16u << 20, 2u << 20);
    const std::string large_name = all.pick("64MiB", "8MiB");
    add_call(all, "fill/1KiB", 256, 500, fills, filled);
    add_call(all, "fill/" + large_name, large, 20, fills, filled);
    add_call(all, "copy/1KiB", 256, 500, copies, digit);
    add_call(all, "copy/" + large_name, large, 20, copies, digit);
    add_call(all, "write/16B", 4, 500, writes, digit);
    add_call(all, "read/16B", 4, 500, reads, digit);
    constexpr int parts = 200;
    constexpr std::size_t part = 1024;
    add_call(all, "launch_on_view", parts * part, parts, view_launches,
             [](std::size_t i) { return digit(i % part); });
    add_call(all, "kernel", 256, 100, constructions(all.queue), digit);
}

}  // namespace bench
