// launch/, functor/, transfer/, churn/ and stream/: the rows besides the jobs that need all the peers.
#include "adapters/all.hpp"
#include "expectation.hpp"

namespace bench {
namespace {

using floats = std::vector<float>;

floats digits(std::size_t count) {
    return tabulate(count, [](std::size_t i) { return digit(i); });
}

/// The input `x` of a row, and what must become of it.
struct vector_data {
    floats x;
    expectation<float> wanted;
    floats result = {};
};

template <class Function>
std::shared_ptr<vector_data> make_data(std::size_t count, Function of_index) {
    return share(vector_data{digits(count), expectation{tabulate(count, of_index)}});
}

std::string in_bytes(std::size_t bytes) {
    return bytes < 1 << 20 ? std::to_string(bytes >> 10) + "KiB" : std::to_string(bytes >> 20) + "MiB";
}

enum class changing { nothing, counter, range, buffers };

constexpr int launches = 2000;
constexpr std::size_t launch_items = 256, range_step = 32, input_ring = 7;

/// Each launch adds x + (counter & 3) to the result. The kernel is tiny, so the host's work is timed.
template <changing What>
const auto launch_loop = []<class Api>(Api& api, vector_data& data) {
    std::vector<decltype(api.upload(data.x))> ring;
    ring.reserve(input_ring);
    for (std::size_t i = 0; i < (What == changing::buffers ? input_ring : 1); ++i)
        ring.push_back(api.upload(tabulate(data.x.size(), [&](std::size_t k) { return digit(k + i); })));

    return device_trial(
        api, data.wanted,
        [add = api.template kernel<kernels::accumulate>(), inputs = std::move(ring)](auto& y) mutable {
            for (std::size_t i = 0; i < launches; ++i) {
                if constexpr (What == changing::range) {
                    // The group is stated: PoCL would compile for each size that it chose.
                    const std::size_t items = (launches - i) * range_step;
                    add(grouped{items, range_step}, as_int(items), 0, inputs[0], y);
                } else {
                    add(extent<1>{launch_items}, as_int(launch_items),
                        What == changing::counter ? as_int(i) : 0,
                        inputs[What == changing::buffers ? i % input_ring : 0], y);
                }
            }
        });
};

template <changing What>
std::shared_ptr<vector_data> launch_data() {
    const auto sum_at = [](std::size_t k) {
        const std::size_t times_in_range = launches - k / range_step;
        if (What == changing::range) return static_cast<float>(times_in_range) * digit(k);
        float sum = 0;
        for (std::size_t i = 0; i < launches; ++i)
            sum += digit(k + (What == changing::buffers ? i % input_ring : 0)) +
                   static_cast<float>(What == changing::counter ? i & 3 : 0);
        return sum;
    };
    const std::size_t count = What == changing::range ? launches * range_step : launch_items;
    return make_data(count, sum_at);
}

constexpr schedule launch_plan{.rounds = 12, .operations = launches};

template <changing What>
void add_launch(suite& all, const std::string& name) {
    all.add("launch/" + name, launch_plan,
            [&all] { return against_peers(all, launch_data<What>(), launch_loop<What>, role::baseline); });
}

template <changing What>
void add_functor(suite& all, const std::string& name) {
    all.add("functor/" + name, launch_plan, [&all] {
        const std::shared_ptr<vector_data> data = launch_data<What>();
        return lineup{data,
                      {all.column_of<clhpp>(role::baseline, launch_loop<What>, *data),
                       all.column_of<safe_clhpp>(role::subject, launch_loop<What>, *data)}};
    });
}

auto uploads(int times) {
    return [times]<class Api>(Api& api, vector_data& data) {
        return device_trial(api, data.wanted, [&api, times, from = api.host(data.x)](auto& buffer) {
            for (int i = 0; i < times; ++i) {
                api.write(buffer, *from);
                api.finish();
            }
        });
    };
}

auto downloads(int times) {
    return [times]<class Api>(Api& api, vector_data& data) {
        data.result.resize(data.x.size());
        return host_trial(api.host(data.result), data.wanted,
                          [&api, times, buffer = api.upload(data.x)](auto& to) {
                              for (int i = 0; i < times; ++i) api.read(buffer, to);
                          });
    };
}

template <class Prepare>
void add_transfer(suite& all, const std::string& direction, std::size_t bytes, int times, Prepare prepare) {
    all.add("transfer/" + direction + "/" + in_bytes(bytes), {.operations = times}, [&all, bytes, prepare] {
        const auto data = make_data(bytes / sizeof(float), [](std::size_t i) { return digit(i); });
        lineup row = against_peers_and_ceiling(all, data, prepare);
        row.columns.push_back(all.column_of<safe_pinned>(role::extra, prepare, *data));
        return row;
    });
}

template <bool Reuse>
auto churn(int times) {
    return [times]<class Api>(Api& api, vector_data& data) {
        const std::size_t n = data.x.size();
        return device_trial(api, data.wanted,
                            [&api, &data, times, n, add = api.template kernel<kernels::accumulate>(),
                             kept = api.upload(data.x)](auto& y) mutable {
                                for (int i = 0; i < times; ++i) {
                                    if constexpr (Reuse) {
                                        api.write(kept, data.x);
                                        add(extent<1>{n}, as_int(n), 0, kept, y);
                                    } else {
                                        auto fresh = api.upload(data.x);
                                        add(extent<1>{n}, as_int(n), 0, fresh, y);
                                    }
                                }
                            });
    };
}

/// Every run of every column adds 2x to the same y, so a wrong element stays wrong: samples after
/// each run tell which column failed, and one pass over everything at the end finds the rest.
struct stream_data {
    explicit stream_data(std::size_t count) : x(digits(count)), y(count) {}

    void check() {
        ++runs;
        const auto factor = static_cast<float>(2 * runs);
        const std::size_t stride = runs == last_run ? 1 : 4099;
        for (std::size_t i = 0; i < y.size(); i += stride) require_near(i, y[i], factor * x[i]);
    }

    const floats x;
    floats y;
    int last_run = 0, runs = 0;
};

const auto stream_saxpy = []<class Api>(Api& api, stream_data& data) {
    auto run = [&api, &data, saxpy = api.template kernel<kernels::saxpy>()]() mutable {
        const std::size_t n = data.x.size();
        if constexpr (std::is_same_v<Api, safe>) {
            saxpy(extent<1>{n}, as_int(n), 2.0f, clsafe::chunked{data.x}, clsafe::chunked{data.y});
        } else {
            const auto x = api.upload(data.x);
            auto y = api.upload(data.y);
            saxpy(extent<1>{n}, as_int(n), 2.0f, x, y);
            api.read(y, data.y);
        }
        api.finish();
    };
    return trial{.run = copyable(std::move(run)), .check = [&data](bool) { data.check(); }};
};

}  // namespace

void add_launches(suite& all) {
    add_launch<changing::nothing>(all, "steady");
    add_launch<changing::counter>(all, "counter");
    add_launch<changing::range>(all, "range");
    add_launch<changing::buffers>(all, "buffers");
    add_functor<changing::nothing>(all, "steady");
    add_functor<changing::counter>(all, "counter");
}

void add_transfers(suite& all) {
    for (const bool up : {true, false})
        for (const std::size_t kib : {4u, 64u, 512u, 1u << 10, 4u << 10, 32u << 10, 256u << 10}) {
            if (all.flags.small && kib > 32 << 10) continue;
            const int times = as_int(std::clamp<std::size_t>((32 << 10) / kib, 1, 100));
            if (up) {
                add_transfer(all, "up", kib << 10, times, uploads(times));
            } else {
                add_transfer(all, "down", kib << 10, times, downloads(times));
            }
        }
}

void add_churn(suite& all) {
    for (const auto& step : {std::pair{1u << 16, 100}, {1u << 20, 32}, {32u << 20, 4}}) {
        const std::size_t bytes = step.first;
        const int times = step.second;
        all.add("churn/" + in_bytes(bytes), {.operations = times}, [&all, bytes, times] {
            const auto data = make_data(bytes / sizeof(float),
                                        [&](std::size_t i) { return static_cast<float>(times) * digit(i); });
            lineup row = against_peers(all, data, churn<false>(times));
            row.columns.push_back(all.column_of<safe>(role::baseline, churn<true>(times), *data));
            row.columns.back().name = "reused";
            return row;
        });
    }
}

void add_stream(suite& all) {
    static constexpr schedule plan{.warm_ups = 1, .rounds = 2};
    const std::size_t count = all.pick(1'000'000'000u, 32'000'000u);
    all.add(all.pick("stream/saxpy/8GB", "stream/saxpy/256MB"), plan, [&all, count] {
        const auto data = std::make_shared<stream_data>(count);
        lineup row = against_peers(all, data, stream_saxpy);
        data->last_run = as_int(row.columns.size()) * (plan.warm_ups + plan.rounds);
        return row;
    });
}

}  // namespace bench
