// A kernel from its text to its index model, and launches of it that a test can write in one line.
#pragma once

#include <clsafe/detail/analysis/index/build_model.hpp>
#include <clsafe/detail/analysis/summarise.hpp>
#include <clsafe/detail/plan/launch_values.hpp>
#include <stdexcept>

namespace test {

using namespace clsafe::detail;

/// The source's kernel must be named `k`.
struct modelled_kernel {
    parsed_source source;
    std::unique_ptr<const kernel_summary> summary;
    index_model model;

    explicit modelled_kernel(const std::string& text, unsigned address_bytes = 8)
        : source{preprocessor::run({"test.cl", text}, {}), address_bytes}, summary{summarise(source, "k")} {
        if (!summary) throw std::runtime_error{"cannot read the kernel:\n" + text};
        model = model_of(*summary);
    }
    modelled_kernel(const modelled_kernel&) = delete;
    modelled_kernel& operator=(const modelled_kernel&) = delete;

    /// The accesses as they are written, without spaces inside them and with one between them.
    std::string spelling(const id_set& accesses) const {
        std::string all;
        for (const access_id id : accesses.members()) {
            std::string one = source.spelling(source.tree[summary->accesses[id].node].tokens);
            std::erase(one, ' ');
            all += (all.empty() ? "" : " ") + one;
        }
        return all;
    }

    /// Each of `arguments` is the value of an integer, or the number of elements behind a pointer.
    launch_values launch(const std::vector<std::uint64_t>& size, const std::vector<std::int64_t>& arguments,
                         const std::vector<std::uint64_t>& local = {}) const {
        launch_values made;
        made.dimensions = static_cast<unsigned>(size.size());
        std::copy(size.begin(), size.end(), made.size.begin());
        if (!local.empty()) made.local = {1, 1, 1};
        std::copy(local.begin(), local.end(), made.local.begin());
        made.arguments.resize(summary->parameters.size());
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            argument_value& argument = made.arguments.at(i);
            argument.bits = static_cast<std::uint64_t>(arguments[i]);
            argument.window_bytes = argument.bits * summary->parameters[i].layout.size;
            argument.alignment = 128;
        }
        return made;
    }
};

}  // namespace test
