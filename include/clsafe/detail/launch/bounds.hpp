// Says which accesses of a kernel's current launch are checked, and whether the host waits for the result.
//
// The prover leaves some accesses open. A checked variant checks every access that has ever been open, so a
// kernel needs few variants however its arguments vary. A launch waits for its verdict if one of its open
// accesses has not yet passed in a launch that was waited for: a first launch, or one whose proof has newly
// failed. Later faults are thrown by the queue's next wait (driver/fault_watch.hpp).
#pragma once

#include "../plan/proof.hpp"
#include "values.hpp"

namespace clsafe::detail {

/// Two launches of a kernel can use the same checked variant if these are equal.
struct check_choice {
    bool checks = false;    ///< Of bounds.
    bool realigns = false;  ///< Some cast pointer may be less aligned than the compiler assumes.
    bool stray_reads_give_zero = false;
    std::uint32_t growths = 0;  ///< How often the sets of accesses have grown.

    bool any() const { return checks || realigns; }
    bool operator==(const check_choice&) const = default;
};

class launch_bounds {
public:
    explicit launch_bounds(const kernel_definition& kernel) {
        if (kernel.is_sealed()) return;
        const std::vector<memory_access>& accesses = kernel.code->summary->accesses;
        for (std::size_t id = 0; id < accesses.size(); ++id) {
            if (accesses[id].uncheckable_because != nullptr) uncheckable_.add(id);
            has_casts_ |= accesses[id].doubted_alignment != 0;
        }
        has_source_ = true;
        passed_open_ = passed_unaligned_ = uncheckable_;
    }

    /// Call once for each launch.
    void update(const kernel_definition& kernel, launch_values& values, const bound_steps& steps,
                bool changed, bounds mode, stray_reads strays) {
        if (!changed && mode == mode_ && strays == strays_) return;
        mode_ = mode;
        strays_ = strays;
        judge(kernel, values, steps);
    }

    const check_choice& choice() const { return choice_; }
    bool needs_verdict() const { return choice_.any() && (mode_ == bounds::always || has_new_checks_); }
    bool is_off() const { return mode_ == bounds::off; }
    /// Null if nothing was to be proved.
    const proof* latest_proof() const { return proof_; }

    void add_checks(variant_form& form) const {
        if (choice_.checks) form.checked = ever_open_;
        if (choice_.realigns) form.realigned = ever_unaligned_;
        form.stray_reads_give_zero = choice_.stray_reads_give_zero;
    }

    /// The current launch was waited for, and had no fault.
    void passed() {
        if (choice_.checks) passed_open_.add_all(proof_->open);
        if (choice_.realigns) passed_unaligned_.add_all(proof_->unaligned);
        has_new_checks_ = false;
    }

private:
    /// Each growth costs a build. After these, the variant checks every access and so serves any launch.
    static constexpr std::uint32_t most_growths = 3;

    CLSAFE_OUT_OF_LINE void judge(const kernel_definition& kernel, launch_values& values,
                                  const bound_steps& steps) {
        choice_ = {};
        proof_ = nullptr;
        // A misaligned cast is put right even without checks, since it may be a view that misaligns it.
        if (!has_source_ || (is_off() && !has_casts_)) return;
        const any_steps every_slice{values, steps};
        proof_ = &proofs_.proof_for(kernel.code->model, values);
        choice_.checks = !is_off() && !uncheckable_.includes(proof_->open);
        choice_.realigns = has_casts_ && !uncheckable_.includes(proof_->unaligned);
        if (!choice_.any()) return;
        if (choice_.checks && ever_open_.add_all(proof_->open) && ++growths_ > most_growths) {
            for (std::size_t id = 0; id < kernel.code->summary->accesses.size(); ++id) ever_open_.add(id);
        }
        if (choice_.realigns && ever_unaligned_.add_all(proof_->unaligned)) ++growths_;
        choice_.growths = growths_;
        choice_.stray_reads_give_zero = choice_.checks && strays_ == stray_reads::zero;
        has_new_checks_ = (choice_.checks && !passed_open_.includes(proof_->open)) ||
                          (choice_.realigns && !passed_unaligned_.includes(proof_->unaligned));
    }

    check_choice choice_;
    bounds mode_ = bounds::when_new;
    stray_reads strays_ = stray_reads::error;
    bool has_source_ = false, has_casts_ = false, has_new_checks_ = false;
    const proof* proof_ = nullptr;  ///< It is in `proofs_`.
    std::uint32_t growths_ = 0;
    id_set uncheckable_;
    id_set ever_open_, ever_unaligned_;
    id_set passed_open_, passed_unaligned_;
    proof_cache proofs_;
};

}  // namespace clsafe::detail
