// A set of small ids, such as the objects that a pointer may point into or the accesses that are checked.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "../inlining.hpp"

namespace clsafe::detail {

class id_set {
public:
    bool contains(std::size_t id) const {
        return id / 64 < words_.size() && (words_[id / 64] >> id % 64 & 1) != 0;
    }
    bool empty() const { return words_.empty(); }

    CLSAFE_OUT_OF_LINE void add(std::size_t id) {
        words_.resize(std::max(words_.size(), id / 64 + 1));
        words_[id / 64] |= std::uint64_t{1} << id % 64;
    }

    /// Returns whether the set grew.
    bool add_all(const id_set& other) {
        if (includes(other)) return false;
        words_.resize(std::max(words_.size(), other.words_.size()));
        for (std::size_t i = 0; i < other.words_.size(); ++i) words_[i] |= other.words_[i];
        return true;
    }

    /// Keeps only the members that `other` has too.
    void keep_only(const id_set& other) {
        words_.resize(std::min(words_.size(), other.words_.size()));
        for (std::size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
        while (!words_.empty() && words_.back() == 0) words_.pop_back();
    }

    CLSAFE_OUT_OF_LINE bool includes(const id_set& other) const {
        if (other.words_.size() > words_.size()) return false;
        for (std::size_t i = 0; i < other.words_.size(); ++i) {
            if ((other.words_[i] & ~words_[i]) != 0) return false;
        }
        return true;
    }

    /// In rising order.
    CLSAFE_OUT_OF_LINE std::vector<std::uint32_t> members() const {
        std::vector<std::uint32_t> found;
        for (std::size_t i = 0; i < words_.size(); ++i) {
            for (std::uint64_t rest = words_[i]; rest != 0; rest &= rest - 1) {
                found.push_back(static_cast<std::uint32_t>(i * 64) +
                                static_cast<std::uint32_t>(std::countr_zero(rest)));
            }
        }
        return found;
    }

    bool operator==(const id_set&) const = default;

private:
    std::vector<std::uint64_t> words_;  ///< The last word is never 0.
};

}  // namespace clsafe::detail
