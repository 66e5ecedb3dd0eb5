// The prover: which accesses of a kernel are certain to stay inside their objects in one launch.
//
//     const index_model model = model_of(summary);     // once for each kernel
//     const proof found = prove(model, values);        // `found.open` must be checked on the device
//
// An access is proved if each of its requirements follows from its guard, for every work-item and iteration.
// In any doubt it is open. The prover never reports a fault, so it cannot raise a false alarm.
#pragma once

#include "proof_iterations.hpp"
#include "proof_widening.hpp"

namespace clsafe::detail {

struct proof {
    id_set open;
    id_set unaligned;                  ///< The accesses with a `doubted_alignment` that is not proved.
    std::vector<const char*> reasons;  ///< By access. It is empty if none is open.
    /// Some access is open because of this launch's values alone, so other values may prove it.
    bool has_near_miss = false;
    symbolic::input_box box;

    /// Why an access is open. Null if it is proved.
    const char* reason(access_id access) const { return access < reasons.size() ? reasons[access] : nullptr; }

    /// Whether all that is proved is true of another launch too.
    bool holds_for(const launch_values& launch) const { return box.contains(launch); }
};

namespace symbolic {

inline const char* reason_for(const memory_access& access, std::uint8_t doubts) {
    if (access.has_unknown_origin) return "its pointer may come from memory or from an integer";
    if ((doubts & doubt::memory) != 0) return "its index depends on memory";
    if ((doubts & doubt::floating) != 0) return "its index depends on a floating-point value";
    if ((doubts & (doubt::untracked | doubt::exhausted)) != 0)
        return "the host cannot follow how its address is computed";
    if ((doubts & doubt::undefined) != 0) return "its index may overflow or divide by zero";
    if ((doubts & doubt::wrapped) != 0) return "its index may wrap around";
    return "its index may be out of range in this launch";
}

inline void leave_open(proof& made, const index_model& model, access_id access, const char* reason) {
    made.open.add(access);
    made.reasons.resize(model.summary->accesses.size());
    made.reasons[access] = reason;
}

inline proof prove_nothing(const index_model& model) {
    proof made;
    for (access_id id = 0; id < model.summary->accesses.size(); ++id) {
        leave_open(made, model, id, "the kernel is too large or too unusual for the host to follow");
        if (model.summary->accesses[id].doubted_alignment != 0) made.unaligned.add(id);
    }
    return made;
}

inline proof prove_box(const index_model& model, const input_ranges& ranges) {
    if (!model.is_complete) return prove_nothing(model);
    proof made;
    requirement_prover prover{model, ranges};
    for (const requirement& needed : model.requirements) {
        const id_set& failed = needed.is_for_alignment ? made.unaligned : made.open;
        if (failed.contains(needed.access)) continue;
        const std::optional<std::uint8_t> doubts = prover.doubts_about(needed);
        if (!doubts) continue;
        made.has_near_miss |= is_near_miss(*doubts);
        if (needed.is_for_alignment) {
            made.unaligned.add(needed.access);
        } else {
            leave_open(made, model, needed.access,
                       reason_for(model.summary->accesses[needed.access], *doubts));
        }
    }
    made.box = {model, ranges, prover.inputs_read()};
    return made;
}

}  // namespace symbolic

inline proof prove(const index_model& model, const launch_values& launch) {
    return symbolic::prove_box(model, symbolic::read_inputs(model, launch));
}

/// The recent proofs of one kernel. A new proof is widened over the values that changed since the last one,
/// as far as that leaves no more accesses open.
class proof_cache {
public:
    /// The reference is valid until the next call.
    const proof& proof_for(const index_model& model, const launch_values& launch) {
        if (!proofs_.empty() && proofs_[latest_].holds_for(launch)) return proofs_[latest_];
        return find_or_prove(model, launch);
    }

    /// How many launches no earlier proof held for.
    std::size_t misses() const { return misses_; }

private:
    static constexpr std::size_t most_proofs = 256;

    const proof& find_or_prove(const index_model& model, const launch_values& launch) {
        // The passes of a sort or a transform come round in the order in which they were proved. While
        // launches never repeat, the whole ring is searched only now and then.
        const bool is_fruitless = misses_ - misses_at_last_find_ > most_proofs && misses_ % 16 != 0;
        for (std::size_t ahead = 1; ahead < (is_fruitless ? 2 : proofs_.size()); ++ahead) {
            const std::size_t place =
                latest_ + ahead - (latest_ + ahead < proofs_.size() ? 0 : proofs_.size());
            if (!proofs_[place].holds_for(launch)) continue;
            latest_ = place;
            misses_at_last_find_ = misses_;
            return proofs_[place];
        }
        const symbolic::input_ranges ranges = symbolic::read_inputs(model, launch);
        proof made = symbolic::prove_box(model, ranges);
        if (!proofs_.empty() && is_alike(proofs_[latest_], made)) {
            widener_.widen(ranges, proofs_[latest_].box, made.has_near_miss,
                           [&](const symbolic::input_ranges& tried) {
                               proof wider = symbolic::prove_box(model, tried);
                               if (!is_alike(wider, made)) return false;
                               if (wider.holds_for(launch)) made.box = std::move(wider.box);
                               return true;
                           });
        }
        latest_ = misses_++ % most_proofs;
        proofs_.resize(std::min(misses_, most_proofs));
        proofs_[latest_] = std::move(made);
        return proofs_[latest_];
    }

    static bool is_alike(const proof& first, const proof& second) {
        return first.open == second.open && first.unaligned == second.unaligned;
    }

    std::vector<proof> proofs_;  ///< A ring. The next proof goes to `misses_` modulo its size.
    std::size_t latest_ = 0;     ///< The one that held for the last launch.
    std::size_t misses_ = 0;
    std::size_t misses_at_last_find_ = 0;
    symbolic::box_widener widener_;
};

}  // namespace clsafe::detail
