// The values that terms have been found to have, in scopes that open and close with the branches of a kernel.
//
// A value that was found under some facts stays true under more of them, so it is kept until its scope
// closes. One that wrapped around or is undefined may turn out better under more facts, so it is then found
// again.
#pragma once

#include "../analysis/index/model.hpp"
#include "proof_operations.hpp"

namespace clsafe::detail::symbolic {

/// What the prover knows of a term's value.
struct quantity {
    linear_form form;
    std::uint8_t doubts = 0;

    static quantity undefined(int why) {
        return {linear_form::invalid(), static_cast<std::uint8_t>(why | doubt::undefined)};
    }
    bool is_defined() const { return (doubts & doubt::undefined) == 0; }
};

/// The doubts that say where a value comes from. More facts do not remove them.
inline constexpr std::uint8_t doubts_of_origin = doubt::memory | doubt::floating | doubt::untracked;

class scoped_values : public form_arithmetic {
public:
    struct scope_mark {
        fact_mark facts;
        std::size_t derivations = 0;
        std::size_t memos = 0;
        std::uint32_t epoch = 0;
    };

    scope_mark open_scope() const { return {mark_facts(), mark_derivations(), memos_.size(), epoch_}; }

    /// Forgets all that was assumed or found since the mark was made.
    void close_scope(const scope_mark& mark) {
        for (; memos_.size() > mark.memos; memos_.pop_back())
            latest_memos_[memos_.back().key] = memos_.back().previous;
        undo_derivations(mark.derivations);
        undo_facts(mark.facts);
        epoch_ = mark.epoch;
    }

    /// Gives a term its value, or only its low bits.
    void remember(term_id id, const quantity& found, bool is_low_bits = false) {
        const std::uint32_t key = key_of(id, is_low_bits);
        memos_.push_back({found, key, latest_memos_[key], epoch_});
        latest_memos_[key] = static_cast<std::uint32_t>(memos_.size() - 1);
    }

    /// Starts the budget of the next question, so that one hard question cannot use up that of all the
    /// others.
    void renew_steps() {
        constexpr std::int64_t least_steps = 200;
        // The total grows with the kernel, up to about a second.
        const auto size = static_cast<std::int64_t>(model_.terms.size() + model_.requirements.size());
        const std::int64_t total = std::min<std::int64_t>(200'000 + 50 * size, 4'000'000);
        const bool has_run_out = steps_left_ <= 0;
        earlier_steps_ = steps_taken();
        steps_left_ = std::clamp(total - earlier_steps_, least_steps, most_steps);
        steps_given_ = steps_left_;
        if (has_run_out) note_new_facts();
    }

    std::int64_t steps_taken() const { return earlier_steps_ + steps_given_ - steps_left_; }

protected:
    explicit scoped_values(const index_model& model)
        : form_arithmetic{most_steps}, model_{model}, latest_memos_(2 * model.terms.size(), no_id) {
        memos_.reserve(std::min<std::size_t>(latest_memos_.size(), 128));
    }

    /// Null if the term must be evaluated. The pointer is valid until the next term is.
    const quantity* recall(term_id id, bool is_low_bits, bool may_improve) const {
        const std::uint32_t latest = latest_memos_[key_of(id, is_low_bits)];
        if (latest == no_id) return nullptr;
        const memo& kept = memos_[latest];
        const bool is_stale =
            may_improve && kept.epoch != epoch_ && (kept.found.doubts & ~doubts_of_origin) != 0;
        return is_stale ? nullptr : &kept.found;
    }

    /// Call it after assuming a condition.
    void note_new_facts() { epoch_ = ++epochs_; }

    const index_model& model_;

private:
    struct memo {
        quantity found;
        std::uint32_t key = 0;
        std::uint32_t previous = no_id;  ///< The memo with the same key that this one hides.
        std::uint32_t epoch = 0;
    };

    static std::uint32_t key_of(term_id id, bool is_low_bits) { return 2 * id + (is_low_bits ? 1 : 0); }

    static constexpr std::int64_t most_steps = 40'000;

    std::int64_t steps_given_ = most_steps;
    std::int64_t earlier_steps_ = 0;
    std::vector<memo> memos_;
    std::vector<std::uint32_t> latest_memos_;  ///< By key.
    std::uint32_t epoch_ = 0;                  ///< Names the set of conditions that are assumed.
    std::uint32_t epochs_ = 0;
};

}  // namespace clsafe::detail::symbolic
