// clsafe as a user gets it: default settings, zeroed buffers, no stated group size.
#pragma once

#include <memory>
#include <ranges>
#include <span>
#include <vector>

#include "../kernels.hpp"

namespace bench {

template <class Spec>
using safe_kernel = clsafe::kernel_from<Spec::source, Spec::name.text>;

template <class Kernel>
struct safe_launcher {
    Kernel kernel;

    template <std::size_t Dims, class... Args>
    void operator()(const extent<Dims>& items, Args&&... args) {
        if constexpr (Dims == 1)
            kernel(items[0], std::forward<Args>(args)...);
        else if constexpr (Dims == 2)
            kernel(clsafe::range{items[0], items[1]}, std::forward<Args>(args)...);
        else
            kernel(clsafe::range{items[0], items[1], items[2]}, std::forward<Args>(args)...);
    }

    template <class... Args>
    void operator()(const grouped& range, Args&&... args) {
        kernel(clsafe::range{range.items}.local(range.group), std::forward<Args>(args)...);
    }
};

class safe {
public:
    static constexpr const char* name = "clsafe";

    explicit safe(const clsafe::queue& q) : q_(q) {}

    const clsafe::queue& queue() const { return q_; }

    template <class T>
    std::vector<T>* host(std::vector<T>& data) {
        return &data;
    }

    template <class Spec>
    safe_launcher<safe_kernel<Spec>> kernel() {
        return {safe_kernel<Spec>{q_}};
    }

    template <class T>
    clsafe::buffer<T> create(std::size_t count) {
        return clsafe::buffer<T>{q_, count};
    }

    template <class Range>
    auto upload(const Range& from) {
        return clsafe::buffer<std::ranges::range_value_t<Range>>{q_, from};
    }

    template <class Range>
    clsafe::image2d<float> upload_image(std::size_t w, std::size_t h, const Range& from) {
        clsafe::image2d<float> image{q_, w, h};
        image.write(from);
        return image;
    }

    template <class T, class Range>
    void write(clsafe::buffer<T>& to, const Range& from) {
        to.write(from);
    }

    template <class T, class Range>
    void read(const clsafe::buffer<T>& from, Range&& to) {
        from.read(to);
    }

    template <class T>
    void read_at(const clsafe::buffer<T>& from, std::size_t first, std::span<T> to) {
        from.view(first, to.size()).read(to);
    }

    template <class T>
    void fill(clsafe::buffer<T>& to, T value) {
        to.fill(value);
    }

    void finish() { q_.finish(); }

protected:
    clsafe::queue q_;
};

/// clsafe with its host data in pinned arrays.
class safe_pinned : public safe {
public:
    static constexpr const char* name = "pinned_array";
    using safe::safe;

    template <class T>
    auto host(const std::vector<T>& data) {
        auto pinned = std::make_shared<clsafe::pinned_array<T>>(q_, data.size());
        std::ranges::copy(data, pinned->begin());
        return pinned;
    }
};

/// clsafe with bounds checks always on, or off.
template <clsafe::bounds Mode>
class safe_with_bounds : public safe {
public:
    static constexpr const char* name = Mode == clsafe::bounds::off ? "off" : "always";
    using safe::safe;

    template <class Spec>
    auto kernel() {
        auto handle = safe_kernel<Spec>{q_}.with({.bounds = Mode});
        return safe_launcher<decltype(handle)>{std::move(handle)};
    }
};

}  // namespace bench
