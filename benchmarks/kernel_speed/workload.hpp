// One kernel with its range and its inputs, and the two ways to run it: through the C API and through clsafe.
//
// A workload's arguments are written once, as host values: a `std::vector` stands for a buffer. Each runner
// has its own copy of the buffers on the device, so the runners' results can be compared bit for bit.
#pragma once

#include <clsafe/clsafe.hpp>

#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

namespace kernel_speed {

using bytes = std::vector<unsigned char>;

/// An `int` argument that is the launch's number, modulo `period`.
struct counter {
    int period;
};

struct kernel_text {
    std::string source;
    std::string options;
    std::string name;
};

class runner {
public:
    virtual ~runner() = default;
    virtual void launch(int number) = 0;
    virtual void finish() = 0;
    /// Puts the inputs back, launches once, and returns the contents of all buffers.
    virtual bytes results() = 0;
    virtual clsafe::launch_report report() const { return {}; }
};

/// An argument for `clSetKernelArg`.
struct raw_argument {
    enum { value, buffer, local_memory, counted } kind;
    const void* data;
    std::size_t size;
};

template <class T>
raw_argument raw_form(const T& value) {
    return {raw_argument::value, &value, sizeof value};
}
template <class T>
raw_argument raw_form(const std::vector<T>& host) {
    return {raw_argument::buffer, host.data(), host.size() * sizeof(T)};
}
template <class T>
raw_argument raw_form(const clsafe::local<T>& memory) {
    return {raw_argument::local_memory, nullptr, memory.size * sizeof(T)};
}
inline raw_argument raw_form(const counter& counted) {
    return {raw_argument::counted, &counted.period, sizeof(int)};
}

/// Builds the kernel with the C API, in the context of `like` and on a queue of its own.
std::unique_ptr<runner> plain_runner(const clsafe::queue& like, const kernel_text& text,
                                     const clsafe::range& items, std::vector<raw_argument> arguments);

/// What clsafe is handed for an argument.
template <class T>
struct safe_argument {
    const T& value;

    safe_argument(const clsafe::queue&, const T& host) : value{host} {}
    const T& for_launch(int) { return value; }
    void restore() {}
    void append_to(bytes&) {}
};

template <>
struct safe_argument<counter> : safe_argument<int> {
    safe_argument(const clsafe::queue& queue, const counter& host) : safe_argument<int>{queue, host.period} {}
    int for_launch(int number) { return number % value; }
};

template <class T>
struct safe_argument<std::vector<T>> {
    const std::vector<T>& inputs;
    clsafe::buffer<T> memory;

    safe_argument(const clsafe::queue& queue, const std::vector<T>& host)
        : inputs{host}, memory{queue, host} {}
    clsafe::buffer<T>& for_launch(int) { return memory; }
    void restore() { memory.write(inputs); }
    void append_to(bytes& all) {
        const std::vector<T> contents = memory.read();
        const auto* first = reinterpret_cast<const unsigned char*>(contents.data());
        all.insert(all.end(), first, first + contents.size() * sizeof(T));
    }
};

template <class... Host>
class safe_runner final : public runner {
public:
    safe_runner(const clsafe::queue& queue, const kernel_text& text, const clsafe::range& items,
                const Host&... host)
        : queue_{queue},
          kernel_{clsafe::program{queue, text.source, text.options}, text.name},
          items_{items},
          arguments_{safe_argument<Host>{queue, host}...} {}

    void launch(int number) override {
        std::apply([&](auto&... each) { kernel_(items_, each.for_launch(number)...); }, arguments_);
    }
    void finish() override { queue_.finish(); }
    bytes results() override {
        bytes all;
        std::apply([](auto&... each) { (each.restore(), ...); }, arguments_);
        launch(1);
        std::apply([&](auto&... each) { (each.append_to(all), ...); }, arguments_);
        return all;
    }
    clsafe::launch_report report() const override { return kernel_.report(); }

private:
    clsafe::queue queue_;
    clsafe::any_kernel kernel_;
    clsafe::range items_;
    std::tuple<safe_argument<Host>...> arguments_;
};

/// It must outlive the runners that it makes.
struct workload {
    using maker = std::function<std::unique_ptr<runner>(const clsafe::queue&, const kernel_text&)>;
    maker plain;
    maker safe;
    maker whole;  ///< Like `safe`, over a range that is never split, and so without fuel.
};

/// `items` states the groups that the kernel's author would choose.
template <class... Host>
workload launch_of(const clsafe::range& items, Host... host) {
    const auto kept = std::make_shared<const std::tuple<Host...>>(std::move(host)...);
    const auto plain = [=](const clsafe::queue& queue, const kernel_text& text) {
        const auto listed = [](const Host&... each) { return std::vector{raw_form(each)...}; };
        return plain_runner(queue, text, items, std::apply(listed, *kept));
    };
    const auto safe_over = [=](const clsafe::range& launched) {
        return [=](const clsafe::queue& queue, const kernel_text& text) {
            const auto make = [&](const Host&... each) {
                return std::unique_ptr<runner>{new safe_runner<Host...>{queue, text, launched, each...}};
            };
            return std::apply(make, *kept);
        };
    };
    return {plain, safe_over(items), safe_over(items.whole())};
}

enum trait : unsigned {
    by_data = 1,    ///< It indexes or loops by data, and so keeps checks.
    tuned = 2,      ///< It is a public kernel that its authors have tuned.
    held_back = 4,  ///< It was not run while the tuner was being written.
};

struct entry {
    std::string file;
    std::string kernel;
    unsigned traits;
    std::function<workload()> make;
    std::string options{};
};

/// With `small`, the sizes suit a CPU device.
std::vector<entry> all_entries(bool small);

}  // namespace kernel_speed
