// All that is decided about an inspected variant before its text is written.
//
// `kernel_study` is made once for each kernel. `variant_plan` adds what depends on a launch: which buffers
// may race, and which may have parts that nothing wrote. A site is a small number by which the device names a
// place in the source; the plan turns it back into a node.
#pragma once

#include "barriers.hpp"
#include "shadow.hpp"
#include "unset_values.hpp"

namespace clsafe::detail::inspection {

/// A call that orders a work-item's `__global` or `__local` accesses before its later atomic ones.
inline bool is_fence(const parsed_source& source, node_id id) {
    if (source.tree[id].kind != node_kind::call || source.tree[id].symbol != no_id) return false;
    const std::string_view name = called_name(source, id);
    if (one_of(name, "mem_fence read_mem_fence write_mem_fence atomic_work_item_fence")) return true;
    if (one_of(name, "barrier work_group_barrier"))
        return source.spelling(source.tree[source.tree.child(id, 0)].tokens) != "CLK_LOCAL_MEM_FENCE";
    // The atomic functions of OpenCL C 2.0 order memory themselves, unless they are relaxed.
    for (const char* start : {"atomic_load", "atomic_store", "atomic_fetch", "atomic_exchange",
                              "atomic_compare", "atomic_flag"}) {
        if (name.starts_with(start))
            return !contains(source.spelling(source.tree[id].tokens), "memory_order_relaxed");
    }
    return false;
}

struct kernel_study {
    shared_memory memory;
    barrier_plan barriers;
    std::size_t node_count = 0;
    bool has_copies = false;
    /// Work-items may hand data to each other through fences and atomic or volatile accesses.
    bool synchronises = false;
    /// It has collective functions of sub-groups or of a vendor, so any two accesses in one group may be
    /// ordered.
    bool has_unknown_order = false;

    explicit kernel_study(const kernel_summary& summary) : memory{summary}, barriers{memory} {
        const parsed_source& source = *summary.source;
        has_unknown_order = summary.has(uses::unknown);
        for (const function_id owner : summary.functions) {
            for_each_evaluated(source.tree, source.tree.functions[owner].body, [&](node_id id) {
                ++node_count;
                synchronises |= is_fence(source, id) && summary.has(uses::atomic | uses::volatile_global);
                if ((builtin_features(source, id) & uses::barrier) == 0) return;
                has_copies |= called_name(source, id).starts_with("async_");
                has_unknown_order |= !is_collective(source, id);
            });
        }
    }
};

struct inspection_form {
    id_set shadowed;   ///< The objects that have cells.
    id_set unwritten;  ///< The buffers that have a map of what has been written.
    bool reports_equal_writes = false;
    bool operator==(const inspection_form&) const = default;
};

struct site {
    node_id node = no_id;
    access_id access = no_id;                 ///< If it is one of shared memory.
    consumer_kind use = consumer_kind::none;  ///< If it is the use of a value.
};

class variant_plan {
public:
    const kernel_study& study;
    const inspection_form form;
    const unset_plan values;
    id_set observed;         ///< Accesses.
    unsigned site_bits = 0;  ///< Enough for the sites of those.

    variant_plan(const kernel_study& kernel, const inspection_form& wanted)
        : study{kernel}, form{wanted}, values{kernel.memory, may_be_unset()} {
        id_set watched = form.shadowed;
        watched.add_all(form.unwritten);
        for (access_id id = 0; id < study.memory.targets.size(); ++id) {
            const memory_access& access = study.memory.summary.accesses[id];
            if (access.uncheckable_because != nullptr) continue;
            bool is_wanted =
                access.kind == access_kind::copy && is_collective(*study.memory.summary.source, access.node);
            for (const object_id target : study.memory.targets[id].members())
                is_wanted |= watched.contains(target);
            if (!is_wanted) continue;
            observed.add(id);
            number_of({access.node, id});
        }
        site_bits = static_cast<unsigned>(std::bit_width(sites_.size()));
    }

    /// Whether the variant would look for anything.
    bool has_work() const {
        return !observed.empty() || values.has_uses || !study.barriers.votes.empty() || study.has_copies;
    }

    std::uint32_t number_of(const site& wanted) {
        const std::uint64_t subject = wanted.access != no_id ? wanted.access : wanted.node;
        const std::uint64_t key =
            subject << 9 | (wanted.access != no_id ? 256 : static_cast<std::uint64_t>(wanted.use));
        const auto [entry, is_new] = numbers_.emplace(key, static_cast<std::uint32_t>(sites_.size()));
        if (is_new) sites_.push_back(wanted);
        return entry->second;
    }

    /// A stamp has no room to count more.
    std::uint32_t most_barriers() const { return (1U << (24 - site_bits)) - 1; }

    /// Null if the number makes no sense, as after a stray write that no check could cover.
    const site* site_at(std::uint64_t number) const {
        return number >= first_site && number < sites_.size() ? &sites_[static_cast<std::size_t>(number)]
                                                              : nullptr;
    }

private:
    id_set may_be_unset() const {
        id_set objects = form.unwritten;
        for (const object_id id : form.shadowed.members()) {
            if (study.memory.is_local(id)) objects.add(id);
        }
        return objects;
    }

    std::vector<site> sites_ = std::vector<site>(first_site);
    std::unordered_map<std::uint64_t, std::uint32_t> numbers_;
};

}  // namespace clsafe::detail::inspection
