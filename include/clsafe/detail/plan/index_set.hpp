// Which items of a list may have changed, in one word.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace clsafe::detail {

/// An index brings along all that are a multiple of 64 away from it.
class index_set {
public:
    static constexpr index_set all() {
        index_set set;
        set.bits_ = ~std::uint64_t{0};
        return set;
    }

    constexpr void add(std::size_t index) { bits_ |= std::uint64_t{1} << index % 64; }
    constexpr bool meets(index_set other) const { return (bits_ & other.bits_) != 0; }
    constexpr explicit operator bool() const { return bits_ != 0; }

    /// Calls `each(index)` for those below `size`.
    template <class Each>
    constexpr void for_each(std::size_t size, Each each) const {
        for (std::size_t base = 0; base < size; base += 64)
            for (std::uint64_t rest = bits_; rest != 0; rest &= rest - 1) {
                const std::size_t index = base + static_cast<std::size_t>(std::countr_zero(rest));
                if (index >= size) return;
                each(index);
            }
    }

private:
    std::uint64_t bits_ = 0;
};

}  // namespace clsafe::detail
