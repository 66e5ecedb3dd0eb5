// calls/: memory, and moving data.
#include "calls.hpp"

namespace bench {
namespace {

void copy(c_api& api, const c_buffer<float>& from, c_buffer<float>& to) {
    check(clEnqueueCopyBuffer(api.queue(), from.get(), to.get(), 0, 0, to.count * sizeof(float), 0, nullptr,
                              nullptr),
          "clEnqueueCopyBuffer");
}
void copy(safe&, const clsafe::buffer<float>& from, clsafe::buffer<float>& to) { to.copy_from(from); }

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

/// A zeroed buffer that is made, used for one element and released.
const auto creations = [](auto& api, call_data& data) {
    return device_trial(api, data.wanted, [&api, &data](auto& to) {
        for (int i = 0; i < data.times; ++i) {
            auto fresh = api.template create<float>(data.x.size());
            if constexpr (!is_safe<std::remove_cvref_t<decltype(api)>>) api.fill(fresh, 0.0f);
            if (i == 0) api.fill(to, fill_value);
            copy(api, fresh, to);
        }
    });
};

const auto reads_to_new_vector = []<class Api>(Api& api, call_data& data) {
    data.result.resize(data.x.size());
    return host_trial(&data.result, data.wanted, [&, from = api.upload(data.x)](floats& to) {
        for (int i = 0; i < data.times; ++i) {
            if constexpr (is_safe<Api>)
                to = from.read();
            else
                to = floats(data.x.size()), api.read(from, to);
        }
    });
};

/// Calls `use` with the elements of a C buffer in host memory.
template <class Use>
void while_mapped(c_api& api, const c_buffer<float>& buffer, cl_map_flags flags, Use use) {
    void* const host =
        created("clEnqueueMapBuffer", clEnqueueMapBuffer, api.queue(), buffer.get(), cl_bool{CL_TRUE}, flags,
                std::size_t{0}, buffer.count * sizeof(float), 0u, nullptr, nullptr);
    use(std::span{static_cast<float*>(host), buffer.count});
    check(clEnqueueUnmapMemObject(api.queue(), buffer.get(), host, 0, nullptr, nullptr),
          "clEnqueueUnmapMemObject");
}

const auto maps = []<class Api>(Api& api, call_data& data) {
    return device_trial(api, data.wanted, [&](auto& to) {
        const auto put = [&](const auto& host) { std::ranges::copy(data.x, host.begin()); };
        for (int i = 0; i < data.times; ++i) {
            if constexpr (is_safe<Api>)
                put(to.map());
            else
                while_mapped(api, to, CL_MAP_READ | CL_MAP_WRITE, put);
        }
    });
};

/// Zeroed, and then the source of one upload.
const auto pinned_arrays = []<class Api>(Api& api, call_data& data) {
    return device_trial(api, data.wanted, [&api, &data](auto& to) {
        for (int i = 0; i < data.times; ++i) {
            api.fill(to, fill_value);
            if constexpr (is_safe<Api>) {
                api.write(to, clsafe::pinned_array<float>{api.queue(), data.x.size()});
            } else {
                const auto pinned =
                    api.template create<float>(data.x.size(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR);
                while_mapped(api, pinned, CL_MAP_READ | CL_MAP_WRITE, [&](std::span<float> host) {
                    std::ranges::fill(host, 0.0f);
                    api.write(to, host);
                });
                api.finish();
            }
        }
    });
};

/// An upload and a download of vectors, each waited for by its event.
const auto asynchronous_round_trips = []<class Api>(Api& api, call_data& data) {
    data.result.resize(data.x.size());
    return host_trial(&data.result, data.wanted,
                      [&, from = data.x, buffer = api.upload(floats(data.x.size()))](floats& to) mutable {
                          for (int i = 0; i < data.times; ++i) {
                              if constexpr (is_safe<Api>) {
                                  from = buffer.write_async(std::move(from)).get();
                                  to = buffer.read_async(std::move(to)).get();
                              } else {
                                  const std::size_t bytes = from.size() * sizeof(float);
                                  cl_event done = nullptr;
                                  check(clEnqueueWriteBuffer(api.queue(), buffer.get(), CL_FALSE, 0, bytes,
                                                             from.data(), 0, nullptr, &done),
                                        "clEnqueueWriteBuffer");
                                  wait_and_release(done);
                                  check(clEnqueueReadBuffer(api.queue(), buffer.get(), CL_FALSE, 0, bytes,
                                                            to.data(), 0, nullptr, &done),
                                        "clEnqueueReadBuffer");
                                  wait_and_release(done);
                              }
                          }
                      });
};

std::size_t side_of(const call_data& data) { return static_cast<std::size_t>(std::sqrt(data.x.size())); }

/// A square goes to the middle of a buffer that is twice as wide, and back.
const auto box_round_trips = []<class Api>(Api& api, call_data& data) {
    data.result.resize(data.x.size());
    return host_trial(
        &data.result, data.wanted,
        [&, side = side_of(data), buffer = api.upload(floats(2 * data.x.size()))](floats& to) mutable {
            for (int i = 0; i < data.times; ++i) {
                if constexpr (is_safe<Api>) {
                    const clsafe::range part = clsafe::range{side, side}.offset(side / 2),
                                        shape{2 * side, side};
                    buffer.write(data.x, part, shape);
                    buffer.read(to, part, shape);
                } else {
                    const std::size_t row = side * sizeof(float);
                    const extent<3> first{row / 2}, zero{}, region{row, side, 1};
                    check(clEnqueueWriteBufferRect(api.queue(), buffer.get(), CL_TRUE, first.data(),
                                                   zero.data(), region.data(), 2 * row, 0, 0, 0,
                                                   data.x.data(), 0, nullptr, nullptr),
                          "clEnqueueWriteBufferRect");
                    check(clEnqueueReadBufferRect(api.queue(), buffer.get(), CL_TRUE, first.data(),
                                                  zero.data(), region.data(), 2 * row, 0, 0, 0, to.data(), 0,
                                                  nullptr, nullptr),
                          "clEnqueueReadBufferRect");
                }
            }
        });
};

/// An image is made, written, read and released.
const auto image_round_trips = []<class Api>(Api& api, call_data& data) {
    data.result.resize(data.x.size());
    return host_trial(&data.result, data.wanted, [&api, &data, side = side_of(data)](floats& to) {
        for (int i = 0; i < data.times; ++i) {
            const auto image = api.upload_image(side, side, data.x);
            if constexpr (is_safe<Api>) {
                image.read(to);
            } else {
                const extent<3> zero{}, region{side, side, 1};
                check(clEnqueueReadImage(api.queue(), image.get(), CL_TRUE, zero.data(), region.data(), 0, 0,
                                         to.data(), 0, nullptr, nullptr),
                      "clEnqueueReadImage");
            }
        }
    });
};

}  // namespace

void add_memory_calls(suite& all) {
    // The lengths are squares.
    const auto small_and_large = [&](const std::string& name, auto prepare, auto wanted,
                                     int small_times = 200) {
        add_call(all, name + "/1KiB", 256, small_times, prepare, wanted);
        add_call(all, name + all.pick("/64MiB", "/16MiB"), all.pick(16u << 20, 4u << 20), 3, prepare, wanted);
    };
    const auto zero = [](std::size_t) { return 0.0f; };
    small_and_large("fill", fills, [](std::size_t) { return fill_value; });
    small_and_large("copy", copies, digit);
    small_and_large("write", writes, digit);
    small_and_large("read", reads, digit);
    small_and_large("read_to_new_vector", reads_to_new_vector, digit);
    small_and_large("zeroed_buffer", creations, zero);
    small_and_large("map", maps, digit);
    small_and_large("pinned_array", pinned_arrays, zero, 10);
    small_and_large("asynchronous", asynchronous_round_trips, digit);
    small_and_large("box", box_round_trips, digit);
    small_and_large("image", image_round_trips, digit, 50);
}

}  // namespace bench
