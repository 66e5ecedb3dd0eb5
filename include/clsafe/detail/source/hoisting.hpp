// Checks strided subscripts before their loop, which then runs without those checks if they all pass.
#pragma once

#include "edits.hpp"
#include "flow.hpp"

namespace clsafe::detail {

/// A loop that is not of integers, or whose counter could wrap, has no rounds by `clsafe_rounds`.
inline constexpr const char* hoisting_functions = R"(#define clsafe_is_integer(x) ((__typeof__(x))0.5f == 0)
clsafe_inline uint clsafe_rounds(int plain, long first, long bound, long step, int inclusive) {
    int small = (ulong)(first | bound | step) <= 0x7fffffff && step > 0 && bound + step <= 0x7fffffff;
    return plain && small && first < bound + inclusive ? (uint)(bound + inclusive - 1 - first) / (uint)step + 1 : 0;
}
)";

class loop_hoister {
public:
    /// `plain` has no checks.
    loop_hoister(const unit& source, const loop& l, const token_edits& plain)
        : u_{source}, l_{l}, c_{l.counted}, plain_{plain} {}

    /// `last` is the code for the greatest index allowed. The subscript is computed in 64 bits, in which it
    /// cannot wrap if its second value is inside too. One that has 64 bits itself may have parts that do, so
    /// it must also agree with that.
    void require_within(const strided_index& index, const std::string& last) {
        for (const std::string& counter :
             {counter_text(), std::string{"clsafe_second"}, std::string{"clsafe_final"}}) {
            std::string exact, actual;
            std::size_t at = index.text.begin;
            for (const token_range leaf : index.leaves) {
                const bool moves = leaf.end == leaf.begin + 1 && u_[leaf.begin].is(u_[c_.counter].text);
                const std::string between = plain_.text({at, leaf.begin}),
                                  text = moves ? counter : plain_.text(leaf);
                exact += join({between, "(ulong)(", text, ")"}), actual += between + text;
                at = leaf.end;
            }
            exact += plain_.text({at, index.text.end}), actual += plain_.text({at, index.text.end});
            within_ += join({" && ", exact, " <= ", last, " && ((sizeof(", actual, ") <= 4) | (", exact,
                             " == (ulong)(", actual, ")))"});
        }
    }

    /// The loop in two versions. The fully checked one is rarely run, so it is kept small.
    std::string text(const token_edits& fast, const token_edits& checked) const {
        const token_range rest{c_.setup.end, l_.statement.end};
        const std::string pragmas = plain_.text({l_.statement.begin, c_.keyword});
        return join({"{", checked.text(c_.setup), ";\n", rounds(), "if (clsafe_n != 0", within_, ") {"}) +
               join({pragmas, "for (", fast.text(rest), "} else {\n"}) +
               join({"#pragma unroll 1\nfor (", checked.text(rest), "}}"});
    }

private:
    /// Declares the number of rounds, and the counter's second and final values.
    std::string rounds() const {
        const std::string k = counter_text(), bound = join({"(", plain_.text(c_.bound), ")"}),
                          step = c_.step.empty() ? "1" : join({"(", plain_.text(c_.step), ")"});
        const std::string plain =
            join({"(sizeof ", k, " >= 4) & clsafe_is_integer(", k, " + ", bound, " + ", step, ")"});
        const std::string operands =
            join({plain, ", ", k, ", ", bound, ", ", step, ", ", c_.inclusive ? 1 : 0});
        return join({"const uint clsafe_n = clsafe_rounds(", operands, ");\nconst __typeof__(", k, ")"}) +
               join({" clsafe_second = ", k, " + (clsafe_n > 1) * (uint)", step, ","}) +
               join({" clsafe_final = ", k, " + (clsafe_n - 1) * (uint)", step, ";\n"});
    }

    std::string counter_text() const { return std::string{u_[c_.counter].text}; }

    const unit& u_;
    const loop& l_;
    const counted_loop& c_;
    const token_edits& plain_;
    std::string within_;
};

}  // namespace clsafe::detail
