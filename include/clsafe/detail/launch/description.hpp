// What a launch's bounds and its time depend on, and which of it has changed.
#pragma once

#include <cmath>

#include "kernel_state.hpp"

namespace clsafe::detail {

/// Writes over what the last launch left.
class launch_description {
public:
    explicit launch_description(kernel_state& k, const description_size& from = {}) : k_{k}, at_{from} {}

    const description_size& size() const { return at_; }

    void add_field(std::uint64_t value) {
        if (at_.fields == k_.fields.size()) grow(k_.fields);
        if (std::exchange(k_.fields[at_.fields], value) != value) k_.fields_changed.add(at_.fields);
        ++at_.fields;
    }
    void add_count(double value) { add_magnitude(k_.scale.counts, at_.counts++, value); }
    void add_real(double value) { add_magnitude(k_.scale.reals, at_.reals++, value); }

    void finish() {
        if (at_.fields == k_.fields.size() && at_.counts == k_.scale.counts.size() &&
            at_.reals == k_.scale.reals.size())
            return;
        k_.fields.resize(at_.fields), k_.scale.counts.resize(at_.counts), k_.scale.reals.resize(at_.reals);
        change_all();
    }

private:
    /// A prediction is only good to a factor of two, so a slight drift is not worth a new one.
    void add_magnitude(std::vector<double>& list, std::size_t at, double value) {
        if (at == list.size()) grow(list);
        if (std::fabs(value - list[at]) > std::fabs(list[at]) / 32) list[at] = value, k_.scale_changed = true;
    }

    template <class Value>
    CLSAFE_OUT_OF_LINE void grow(std::vector<Value>& list) {
        list.emplace_back();
        change_all();
    }
    void change_all() { k_.fields_changed = index_set::all(), k_.scale_changed = true; }

    kernel_state& k_;
    description_size at_;
};

}  // namespace clsafe::detail
