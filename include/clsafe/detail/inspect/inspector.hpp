// Inspects the launches of one kernel: chooses what to watch, sets up the shadow buffer, and reads what was
// found.
//
// A buffer gets cells unless nothing writes it, all its accesses are atomic, or each work-item provably keeps
// to its own part. If that leaves nothing to look for, the launch runs as it would without inspection.
// Whatever cannot be watched is listed in the launch's report.
#pragma once

#include "../emit/inspect.hpp"
#include "../launch/inspector.hpp"
#include "disjoint.hpp"
#include "findings.hpp"
#include "layout.hpp"
#include "unwritten_map.hpp"

namespace clsafe::detail::inspection {

class kernel_inspector final : public launch_inspector {
public:
    std::uint32_t begin(const bound_launch& launch, const launch_values& values) override {
        launch_ = &launch;
        release();
        if (const std::string reason = why_not_at_all(); !reason.empty()) {
            for (std::size_t i = 0; i < launch.arguments.slots.size(); ++i) count_as_written_if_writable(i);
            uninspected_.push_back("the whole kernel, because " + reason);
            return 0;
        }
        group_size_ = values.local;
        place_objects(values);
        inspection_form form;
        form.reports_equal_writes = launch.queue().options.inspect_mode == inspect::strict;
        form.shadowed = choose_shadowed(values);
        form.unwritten = choose_unwritten();
        const std::uint32_t number = plan_for(form);
        note_limits();
        if (!plan_->has_work()) return 0;
        allocate_shadow();
        return number;
    }

    emitted_variant emit(const variant_form& form, const driver_quirks& quirks) override {
        return emit_inspected(*plan_, form, quirks);
    }

    std::vector<cl_mem> buffers_for_slice(std::uint64_t first_step) override {
        // The slices of later steps start after those of earlier ones have ended, so nothing races across
        // them.
        if (first_step_ && *first_step_ != first_step && shadow_.bytes > first_mark_byte_) {
            const char zero = 0;
            core::fill(part_of(shadow_, first_mark_byte_, shadow_.bytes - first_mark_byte_), &zero, 1,
                       where());
        }
        first_step_ = first_step;
        std::vector<cl_mem> buffers{shadow_.memory->native()};
        for (const memory_span& map : maps_) buffers.push_back(map.memory->native());
        return buffers;
    }

    void finish(on_fault policy) override {
        shadow_header header{};
        queue_state& queue = launch_->queue();
        const auto read = [&](cl_event* event) {
            return clEnqueueReadBuffer(queue.native(), shadow_.memory->native(), CL_TRUE, 0, sizeof header,
                                       &header, 0, nullptr, event);
        };
        queue.drain(launch_->kernel.subject(), where(), read, policy);
        if (header.ran_out_of_barriers != 0)
            uninspected_.push_back(
                join({"races within a group after its first ", plan_->most_barriers(), " barriers"}));
        for (std::size_t kind = 0; kind < std::size(header.findings); ++kind) {
            if (header.findings[kind].is_claimed != 0)
                finding_describer{*launch_, *plan_}.throw_error(static_cast<finding_kind>(kind),
                                                                header.findings[kind]);
        }
        const std::vector<object_id> mapped = plan_->form.unwritten.members();
        for (std::size_t i = 0; i < mapped.size() && policy == on_fault::throw_it; ++i) {
            if (study_->memory.objects[mapped[i]].is_written)
                drop_map_if_full(*slot_of(mapped[i]).memory, maps_[i], where());
        }
    }

    std::vector<std::string> release() override {
        shadow_ = {};
        maps_.clear();
        first_step_.reset();
        return std::exchange(uninspected_, {});
    }

private:
    call_site where() const { return launch_->call.where; }
    const kernel_summary& summary() const { return study_->memory.summary; }
    const bound_argument& slot_of(object_id id) const {
        return launch_->arguments.slots[summary().objects[id].parameter];
    }

    std::string why_not_at_all() {
        const kernel_definition& kernel = launch_->kernel;
        if (kernel.is_sealed()) return kernel.sealed_because;
        if (!launch_->queue().device().quirks.has_64_bit_integers) return "the device has no 64-bit integers";
        if (launch_->call.foreign() != nullptr && !launch_->call.foreign()->may_wait())
            return "its queue may be waiting for a user event";
        if (!study_) study_.emplace(*kernel.code->summary);
        return study_->node_count >= most_sites ? "it is too large" : "";
    }

    void count_as_written_if_writable(std::size_t parameter) const {
        allocation* const memory = launch_->arguments.slots[parameter].memory;
        if (memory != nullptr && launch_->kernel.parameters[parameter].may_write) count_as_written(*memory);
    }

    void place_objects(const launch_values& values) {
        objects_.assign(summary().objects.size(), {});
        for (object_id id = 0; id < objects_.size(); ++id) {
            const shared_object& shared = study_->memory.objects[id];
            const memory_object& object = summary().objects[id];
            if (!shared.is_read && !shared.is_written) continue;
            objects_[id].bytes =
                object.parameter == no_id ? object.bytes : values.arguments[object.parameter].window_bytes;
            if (object.parameter == no_id || study_->memory.is_local(id)) continue;
            const bound_argument& slot = slot_of(id);
            if (slot.memory == nullptr) {
                // Shared virtual memory. A null pointer has no bytes.
                if (slot.value != 0) objects_[id] = {&objects_, slot.value, slot.bytes};
                continue;
            }
            objects_[id].storage = slot.memory->root().native();
            objects_[id].start = slot.memory->origin + static_cast<std::uint64_t>(slot.shift + slot.start);
        }
    }

    id_set choose_shadowed(const launch_values& values) {
        const any_steps every_slice{values_ = values, launch_->arguments.steps};
        std::optional<disjointness> disjoint;
        id_set shadowed;
        for (object_id id = 0; id < objects_.size(); ++id) {
            if (objects_[id].bytes == 0) continue;
            const std::vector<object_id> family = family_of(objects_, id);
            shared_object all;
            for (const object_id member : family) {
                const shared_object& own = study_->memory.objects[member];
                all.is_written |= own.is_written;
                all.has_plain_access |= own.has_plain_access;
                if (own.uninspected_because != nullptr) all.uninspected_because = own.uninspected_because;
            }
            const bool is_local = study_->memory.is_local(id);
            if (!is_local && (!all.is_written || !all.has_plain_access)) continue;
            if (all.uninspected_because != nullptr) {
                uninspected_.push_back(
                    join({"'", summary().objects[id].name, "', because ", all.uninspected_because}));
                continue;
            }
            if (!is_local && family.size() == 1) {
                if (!disjoint) disjoint.emplace(launch_->kernel.code->model, values_);
                if (disjoint->holds_for(summary().objects[id].parameter)) continue;
            }
            shadowed.add(id);
        }
        return shadowed;
    }

    id_set choose_unwritten() {
        id_set unwritten;
        for (std::size_t i = 0; i < summary().parameters.size(); ++i) {
            const object_id id = summary().parameters[i].object;
            const bool is_followed = id != no_id && objects_[id].bytes != 0 &&
                                     study_->memory.objects[id].uninspected_because == nullptr;
            if (!is_followed || summary().has(uses::unknown)) count_as_written_if_writable(i);
        }
        for (object_id id = 0; id < objects_.size(); ++id) {
            if (objects_[id].storage == nullptr || study_->memory.objects[id].uninspected_because != nullptr)
                continue;
            allocation* const buffer = slot_of(id).memory;
            if (buffer == nullptr || !may_be_unwritten(*buffer)) continue;
            const std::shared_ptr<allocation> map = map_of(*buffer, launch_->call.queue, where());
            if (!map) {
                count_as_written(*buffer);
                uninspected_.push_back(
                    join({"whether '", summary().objects[id].name, "' was written, for lack of memory"}));
                continue;
            }
            maps_.push_back({launch_->call.queue, map, 0, map->bytes});
            memory_command{maps_.back(), "a map for inspection", false, where()}.order(false);
            unwritten.add(id);
        }
        return unwritten;
    }

    /// Returns its number, from 1.
    std::uint32_t plan_for(const inspection_form& form) {
        std::uint32_t place = 0;
        while (place < plans_.size() && plans_[place].form != form) ++place;
        plan_ = place < plans_.size() ? &plans_[place] : &plans_.emplace_back(*study_, form);
        return place + 1;
    }

    /// A piece of chunked data cannot leave its share, so pieces can meet only in an ordinary buffer.
    bool writes_whole_buffer() const {
        for (object_id id = 0; id < objects_.size(); ++id) {
            const shared_object& object = study_->memory.objects[id];
            if (objects_[id].storage == nullptr || !object.is_written || !object.has_plain_access) continue;
            if (slot_of(id).accepted.kind != argument_kind::chunked) return true;
        }
        return false;
    }

    void note_limits() {
        if (const char* reason = study_->barriers.uninspected_because)
            uninspected_.push_back(join({"whether all work-items reach each barrier, because ", reason}));
        for (const variable_id id : plan_->values.unfollowed.members())
            uninspected_.push_back(join({"whether '", summary().tree().variables[id].name,
                                         "' is set, because it is large or its address is taken"}));
        for (const kernel_parameter& parameter : summary().parameters) {
            if (parameter.may_be_written && is_image(parameter.declared.kind))
                uninspected_.push_back(join({"'", parameter.declared.name, "', because it is an image"}));
        }
        if (launch_->arguments.streamed && writes_whole_buffer())
            uninspected_.emplace_back("races between the pieces of chunked data");
        if (plan_->form.shadowed.empty()) return;
        if (study_->has_unknown_order)
            uninspected_.emplace_back(
                "races within a group, because the kernel uses sub-groups, assembly or a vendor's function");
        if (!one_of("cl_khr_int64_base_atomics", launch_->queue().device().extensions))
            uninspected_.emplace_back(
                "accesses at the very same moment, because the device has no 64-bit atomics");
    }

    /// As many as have numbers of 32 bits. If the driver chooses the groups, each work-item may be one.
    std::uint64_t groups_to_inspect() {
        const bool has_groups = summary().kind != kernel_kind::independent;
        std::uint64_t groups = 1;
        std::uint64_t items = 1;
        for (std::size_t dimension = 0; dimension < 3; ++dimension) {
            const std::uint64_t side = std::max<std::uint64_t>(group_size_[dimension], 1);
            groups = saturating_product(groups, divide_up(launch_->arguments.items.size()[dimension], side));
            items *= side;
        }
        const std::uint64_t numbered = UINT32_MAX / (items + (has_groups ? 1 : 0));
        if (groups > numbered && !plan_->form.shadowed.empty())
            uninspected_.push_back(
                join({"the memory accesses of all but the first ", numbered * items, " work-items"}));
        return std::min(groups, numbered);
    }

    void allocate_shadow() {
        constexpr std::uint64_t least_bytes = 1 << 20;
        const std::uint64_t groups = groups_to_inspect();
        const queue_state& queue = launch_->queue();
        for (std::uint64_t most = std::min(allocator::limit(queue), queue.device().limits.global_memory / 4);
             ;) {
            shadow_layout layout{*study_, plan_->form.shadowed, objects_, groups, most};
            try {
                shadow_ = new_span(launch_->call.queue, "the shadow memory of inspection", layout.words, 8,
                                   where());
            } catch (const limit_error&) {
                most = layout.words * 8 / 2;
                if (most < least_bytes) throw;
                continue;
            }
            if (layout.share < 1)
                uninspected_.push_back(join({"the last ", 100 - static_cast<int>(layout.share * 100),
                                             "% of each buffer and of the groups' __local memory, because "
                                             "shadow memory is limited to ",
                                             bytes_text(most)}));
            return write_table(layout);
        }
    }

    void write_table(shadow_layout& layout) {
        shadow_header header{};
        std::copy(group_size_.begin(), group_size_.end(), header.group_size);
        for (const object_id id : plan_->form.unwritten.members())
            layout.table[id].map_start = objects_[id].start;
        first_mark_byte_ = static_cast<std::size_t>(layout.first_mark * 8);
        std::vector<char> start(first_mark_byte_);
        std::memcpy(start.data(), &header, sizeof header);
        if (!layout.table.empty())
            std::memcpy(&start[sizeof header], layout.table.data(), start.size() - sizeof header);
        shadow_.memory->zeroed = true;
        transfer_now(part_of(shadow_, 0, start.size()), start.data(), true, where());
    }

    std::optional<kernel_study> study_;
    std::deque<variant_plan> plans_;

    // Of the latest launch.
    const bound_launch* launch_ = nullptr;  ///< Valid until `release`.
    variant_plan* plan_ = nullptr;
    launch_values values_;
    std::array<std::uint64_t, 3> group_size_{};
    std::vector<placed_object> objects_;
    std::vector<std::string> uninspected_;
    memory_span shadow_;
    std::size_t first_mark_byte_ = 0;
    std::vector<memory_span> maps_;
    std::optional<std::uint64_t> first_step_;
};

inline std::unique_ptr<launch_inspector> new_inspector() { return std::make_unique<kernel_inspector>(); }

/// Including this file anywhere in a program is what makes inspection available to all of it.
inline const bool is_available = (make_inspector = new_inspector, true);

}  // namespace clsafe::detail::inspection
