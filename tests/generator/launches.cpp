#include "launches.hpp"

#include <algorithm>

namespace generator {
namespace {

constexpr int rounds = 3;
constexpr std::size_t tile_length = group_items * cells;

words scrambled(std::size_t length, std::uint32_t salt) {
    words values(length);
    for (std::size_t i = 0; i < length; ++i)
        values[i] = (static_cast<std::uint32_t>(i) + salt) * 2654435761U >> 9;
    return values;
}

/// The contents of every buffer before a launch.
struct inputs {
    results written;
    std::vector<std::uint64_t> addresses;
    words a = scrambled(input_length, 100);
    words b = scrambled(input_length, 200);
    words c = scrambled(input_length, 300);
    std::vector<int> steer;

    inputs(const kernel& drawn, const clsafe::range& range, push steering) {
        const auto items = static_cast<std::size_t>(count_items(range));
        written.out = scrambled(items * cells, 400);
        written.records.resize(items);
        for (std::size_t i = 0; i < items * cells; ++i)
            written.records[i / cells].cells[i % cells] = ~written.out[i];
        written.totals.resize(4);
        written.marks.resize(items);
        addresses.resize(items);
        steer.resize(items);
        if (drawn.planted.trigger == trigger::memory && steering.victim >= 0)
            steer[static_cast<std::size_t>(steering.victim)] = steering.stray;
    }
};

/// A fault that comes from memory leaves the scalar arguments as they were in the harmless launches.
push scalar_arguments(const kernel& drawn, push steering) {
    return drawn.planted.trigger == trigger::memory ? harmless_push(drawn) : steering;
}

/// Device memory that holds given contents, with `margin` default elements or fences on each side.
template <class T>
class fenced {
public:
    fenced(const clsafe::queue& queue, const std::vector<T>& contents, std::size_t margin) : margin_{margin} {
        before_.assign(margin, filler());
        before_.insert(before_.end(), contents.begin(), contents.end());
        before_.insert(before_.end(), margin, filler());
        memory_ = clsafe::buffer<T>{queue, before_};
    }

    clsafe::buffer_view<T> view() { return memory_.view(margin_, before_.size() - 2 * margin_); }

    bool unchanged() const { return memory_.read() == before_; }

    /// Returns the contents, and adds `name` to `damage` if a margin has changed.
    std::vector<T> read(const char* name, std::string& damage) const {
        const std::vector<T> all = memory_.read();
        const auto margin = static_cast<std::ptrdiff_t>(margin_);
        if (!std::equal(all.begin(), all.begin() + margin, before_.begin()) ||
            !std::equal(all.end() - margin, all.end(), before_.begin()))
            damage += std::string{"the memory around "} + name + "; ";
        return {all.begin() + margin, all.end() - margin};
    }

private:
    static T filler() {
        if constexpr (std::is_integral_v<T>) return static_cast<T>(fence);
        return T{};
    }

    std::size_t margin_;
    std::vector<T> before_;
    clsafe::buffer<T> memory_;
};

/// The length from which `c` cannot stay in `__constant` memory.
std::size_t too_long_for_constants(const clsafe::device& device) {
    return static_cast<std::size_t>(device.limits().constant_memory) / sizeof(std::uint32_t) + 1;
}

clsafe::range small_range_for(const kernel& drawn, std::size_t offset) {
    if (drawn.cooperative) {
        if (drawn.dimensions == 1) return clsafe::range{16}.local(8);
        if (drawn.dimensions == 2) return clsafe::range{4, 4}.local(4, 2);
        return clsafe::range{2, 2, 4}.local(2, 2, 2);
    }
    if (drawn.dimensions == 1) return clsafe::range{7}.offset(offset);
    if (drawn.dimensions == 2) return clsafe::range{3, 3}.offset(offset, offset);
    return clsafe::range{3, 2, 2}.offset(0, offset, offset);
}

}  // namespace

std::string mix::text() const {
    std::string text = !bounds                          ? "default checks"
                       : *bounds == clsafe::bounds::off ? "no checks"
                                                        : "checks always";
    if (sliced) text += ", sliced";
    if (on_views) text += ", on views";
    if (long_constants) text += ", long constants";
    return text;
}

clsafe::range range_for(const kernel& drawn, const clsafe::device& device) {
    const std::size_t offset = drawn.seed % 3 == 0 ? 11 : 0;
    // A simulator takes a millisecond for each work-item. Few kernels get a range there that needs padding.
    if (device.type() == clsafe::device_type::simulator && drawn.seed % 32 != 2)
        return small_range_for(drawn, offset);
    const std::size_t scale =
        device.type() == clsafe::device_type::gpu ? 24 * device.limits().compute_units + 1 : 1;
    if (drawn.cooperative) {
        if (drawn.dimensions == 1) return clsafe::range{40 * scale}.local(8);
        if (drawn.dimensions == 2) return clsafe::range{8, 6 * scale}.local(4, 2);
        return clsafe::range{4, 2, 6 * scale}.local(2, 2, 2);
    }
    // No usual group size divides these, so the range is padded and the surplus is masked.
    if (drawn.dimensions == 1) return clsafe::range{131 * scale}.offset(offset);
    if (drawn.dimensions == 2) return clsafe::range{19, 7 * scale}.offset(offset, offset);
    return clsafe::range{7, 3, 5 * scale}.offset(0, offset, offset);
}

int count_items(const clsafe::range& items) {
    return static_cast<int>(items.size()[0] * items.size()[1] * items.size()[2]);
}

push harmless_push(const kernel& drawn) { return {.victim = -1, .stray = drawn.planted.last_inside}; }

results launch_plainly(const test::plain& plain, const kernel& drawn, const clsafe::range& items,
                       push steering, std::size_t fence_length) {
    inputs host{drawn, items, steering};
    results& written = host.written;
    written.out.insert(written.out.end(), fence_length, fence);
    const push scalars = scalar_arguments(drawn, steering);
    const auto launch = [&](const auto&... tile) {
        return plain.launch(
            drawn.name.c_str(), items,
            {written.out, written.records, written.totals, written.marks, host.addresses, host.a, host.b,
             host.c, host.steer, rounds, scalars.victim, scalars.stray, tile...});
    };
    const cl_int status = drawn.cooperative ? launch(clsafe::local<std::uint32_t>{tile_length}) : launch();
    if (status != CL_SUCCESS)
        throw std::runtime_error{"the plain launch failed with " + std::to_string(status)};
    return written;
}

outcome launch_safely(const clsafe::queue& queue, const clsafe::any_kernel& compiled, const kernel& drawn,
                      const mix& circumstances, push steering) {
    const clsafe::range items = range_for(drawn, queue.device());
    inputs host{drawn, items, steering};
    if (circumstances.long_constants) host.c.resize(too_long_for_constants(queue.device()));

    const std::size_t margin = circumstances.on_views ? 21 : 0;
    fenced out{queue, host.written.out, margin};
    fenced records{queue, host.written.records, margin};
    fenced totals{queue, host.written.totals, margin};
    fenced marks{queue, host.written.marks, margin};
    fenced addresses{queue, host.addresses, margin};
    fenced a{queue, host.a, margin};
    fenced b{queue, host.b, margin};
    fenced c{queue, host.c, margin};
    fenced steer{queue, host.steer, margin};

    clsafe::launch_options options{.bounds = circumstances.bounds};
    if (circumstances.sliced) options.slice = clsafe::seconds{1e-9};
    const push scalars = scalar_arguments(drawn, steering);
    const auto launch = [&](const auto&... tile) {
        compiled.with(options)(items, out.view(), records.view(), totals.view(), marks.view(),
                               addresses.view(), a.view(), b.view(), c.view(), steer.view(), rounds,
                               scalars.victim, scalars.stray, tile...);
    };

    outcome seen;
    try {
        if (drawn.cooperative)
            launch(clsafe::local<std::uint32_t>{tile_length});
        else
            launch();
        queue.finish();
    } catch (const clsafe::bounds_error& error) {
        seen.error = error;
    }
    seen.report = compiled.report();
    seen.results.out = out.read("out", seen.damage);
    seen.results.records = records.read("records", seen.damage);
    seen.results.totals = totals.read("totals", seen.damage);
    seen.results.marks = marks.read("marks", seen.damage);
    if (!a.unchanged() || !b.unchanged() || !c.unchanged() || !steer.unchanged()) seen.damage += "an input; ";
    if (std::ranges::any_of(seen.results.records,
                            [](const record& r) { return r.before != fence || r.after != fence; }))
        seen.damage += "a member beside records[].cells; ";
    if (std::ranges::any_of(seen.results.marks,
                            [](std::uint32_t bits) { return (bits & private_fence_broken) != 0; }))
        seen.damage += "a member beside own.cells; ";
    return seen;
}

}  // namespace generator
