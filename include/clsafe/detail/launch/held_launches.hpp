// Launches that carry fuel and are not waited for, and those that are gated behind them.
//
// The queue keeps a copy of each one's arguments (driver/launch_gate.hpp). Almost always none has paused, and
// the copies are dropped at the next look. Otherwise the paused launch is continued to its end, and the later
// ones, which did nothing, are run again. That uses compiled kernels of its own, so it needs no kernel's
// lock.
#pragma once

#include "history.hpp"
#include "pauses.hpp"

namespace clsafe::detail {

/// All that is needed to run a launch again. Equal launches in a row share one.
struct saved_launch {
    std::shared_ptr<const kernel_definition> kernel;
    std::shared_ptr<const variant_form> form;
    bound_arguments arguments;
    launch_part part;
    fuel_gauge gauge;
    std::vector<std::shared_ptr<void>> owners;  ///< Of the memory and the bytes that `arguments` point to.
    std::shared_ptr<allocation> stray_count;
    std::shared_ptr<std::atomic<bool>> has_paused;  ///< The flag in the kernel's history.
};

CLSAFE_OUT_OF_LINE inline std::shared_ptr<const saved_launch> save_launch(const bound_launch& launch,
                                                                          compiled_kernel& code,
                                                                          const launch_part& part,
                                                                          const kernel_history& history) {
    if (!code.hidden.shared_form) code.hidden.shared_form = std::make_shared<variant_form>(code.form);
    auto saved = std::make_shared<saved_launch>(saved_launch{launch.kernel.shared_from_this(),
                                                             code.hidden.shared_form,
                                                             launch.arguments,
                                                             part,
                                                             history.new_gauge(launch.call.budget()),
                                                             {},
                                                             code.hidden.stray_count,
                                                             history.has_paused});
    saved->owners.reserve(saved->arguments.slots.size());
    for (std::size_t i = 0; i < saved->arguments.slots.size(); ++i) {
        bound_argument& slot = saved->arguments.slots[i];
        if (slot.accepted.kind == argument_kind::bytes) {
            const auto bytes = std::make_shared<std::string>(static_cast<const char*>(slot.data), slot.size);
            slot.data = bytes->data();
            saved->owners.push_back(bytes);
        } else if (slot.data != nullptr) {
            slot.data = &slot.value;
        }
        if (slot.memory != nullptr)
            saved->owners.push_back(static_cast<const memory_span*>(launch.call.arguments[i].data)->memory);
    }
    return saved;
}

class held_launches final : public unsettled_work {
public:
    explicit held_launches(queue_state& queue) : queue_{queue_ptr{}, &queue} {}

    /// Enqueues a gated variant whose other arguments are set. The caller holds the gate.
    cl_int submit(const bound_launch& launch, compiled_kernel& code, const launch_part& part,
                  const launch_shape& shape, const argument_changes& changes, const kernel_history& history) {
        launch_gate& gate = queue_->own->gate;
        const bool may_pause = code.hidden.frame_bytes != 0;
        // A launch like the one before it needs no more room.
        if (changes || !buffers_.are_attached_to(code)) {
            if (gate.unsettled && !buffers_.has_room(launch, code, shape)) settle();
            buffers_.attach(launch, code, shape);
        }

        // A launch that cannot pause, behind none that can, will certainly run.
        const bool is_held = may_pause || gate.unsettled;
        if (changes) code.hidden.saved.reset();
        std::shared_ptr<const saved_launch> saved = code.hidden.saved.lock();
        if (is_held && !saved) {
            saved = save_launch(launch, code, part, history);
            code.hidden.saved = saved;
            code.hidden.fuel = saved->gauge.to_start(volume(shape.global));
        }
        code.hidden.ticket = static_cast<std::uint32_t>(launches_.size() + 1);
        set_hidden_arguments(launch, code, part, changes);
        const cl_int status = submit_kernel(launch, code, shape, {.unsettles = is_held});
        if (status == CL_SUCCESS && is_held)
            launches_.push_back(
                {std::move(saved), launch.call.where, launch.arguments.launches, code.hidden.serial});
        return status;
    }

    void settle() override {
        pause_status status;
        if (!launches_.empty())
            status =
                buffers_.wait_and_look(*queue_, launches_.back().saved->kernel->name, launches_.back().where);
        try {
            if (status.paused_items != 0) finish_from(status);
        } catch (...) {
            buffers_ = {};  // Work-items are still paused in them.
            forget();
            throw;
        }
        forget();
    }

private:
    /// Its ticket is its place in the list, from 1.
    struct held_launch {
        std::shared_ptr<const saved_launch> saved;
        call_site where;
        std::uint64_t number;
        std::uint32_t serial;  ///< In the fault log.
    };

    void forget() {
        launches_.clear();
        variants_.clear();
        queue_->own->gate.unsettled = false;
    }

    CLSAFE_OUT_OF_LINE void finish_from(const pause_status& status) {
        const std::size_t paused = std::size_t{status.ticket} - 1;
        if (paused >= launches_.size())
            throw device_error{
                "a launch", launches_.back().where, {"found the state of paused work-items overwritten"}};
        run_to_end(launches_[paused], status.paused_items);
        for (std::size_t i = paused + 1; i < launches_.size(); ++i) run_to_end(launches_[i], 0);
    }

    /// With no `paused_items`, the launch has not started.
    void run_to_end(const held_launch& held, std::uint32_t paused_items) {
        const saved_launch& saved = *held.saved;
        bound_arguments arguments = saved.arguments;
        arguments.launches = held.number;
        const launch_call call{queue_, nullptr, arguments.items, held.where, {}};
        const bound_launch launch{*saved.kernel, arguments, call};
        variant_set& variants = variants_.try_emplace(saved.kernel.get()).first->second;
        if (saved.stray_count) variants.stray_count = saved.stray_count;
        compiled_kernel& starts = variants.get(launch.kernel, *saved.form, queue_, held.where);
        starts.hidden.serial = held.serial;
        const launch_shape shape = shape_for(arguments.items, starts, saved.part);
        fuel_gauge gauge = saved.gauge;

        const auto run_slice = [&](compiled_kernel& code, std::uint32_t fuel) {
            code.hidden.fuel = fuel;
            code.hidden.ticket = 1;
            buffers_.attach(launch, code, shape);
            set_arguments(launch, code, index_set::all(), shape.local);
            set_hidden_arguments(launch, code, saved.part, argument_changes::all());
            const double start = now();
            queue_->check(submit_kernel(launch, code, shape, {}), launch.kernel.subject(), held.where);
            paused_items = buffers_.wait_and_look(*queue_, launch.kernel.subject(), held.where).paused_items;
            // The first slice of a variant may include a compile.
            if (&code != &starts && std::exchange(code.launched, true))
                gauge.record(fuel, paused_items, now() - start);
        };
        if (paused_items == 0) run_slice(starts, gauge.to_start(volume(shape.global)));
        if (paused_items == 0) return;
        *saved.has_paused = true;
        compiled_kernel& continues = continuation_of(starts, variants, launch, shape.local);
        while (paused_items != 0) {
            buffers_.reopen(launch);
            run_slice(continues, gauge.to_continue(paused_items));
        }
    }

    const queue_ptr queue_;  ///< It owns nothing, since the queue owns this.
    pause_buffers buffers_;
    std::vector<held_launch> launches_;
    std::map<const kernel_definition*, variant_set> variants_;  ///< While launches are run again.
};

/// Whether the launch could be run again later, behind the caller's back, with the same result.
inline bool can_be_held(const bound_launch& launch) {
    const launch_control* const control = launch.call.control;
    if (control != nullptr && (control->deadline || control->stop.exists())) return false;
    if (launch.queue().observed() || launch.arguments.streamed) return false;
    if (const foreign_launch* const foreign = launch.call.foreign()) return foreign->can_be_held;
    // Other code may read or write such memory as soon as it has waited for the queue's own handle.
    return std::ranges::none_of(launch.arguments.slots, [](const bound_argument& slot) {
        return slot.memory != nullptr &&
               (slot.memory->exposed.load(std::memory_order_relaxed) || slot.memory->storage);
    });
}

/// Sets the arguments of a gated variant, and enqueues it.
CLSAFE_OUT_OF_LINE inline cl_int submit_gated(const bound_launch& launch, compiled_kernel& code,
                                              const launch_part& part, const launch_shape& shape,
                                              const argument_changes& changes,
                                              const kernel_history& history) {
    queue_state& queue = launch.queue();
    set_arguments(launch, code, changes.parameters, part.local);
    for (;;) {
        std::unique_lock held{queue.own->gate};
        std::unique_ptr<unsettled_work>& work = queue.own->gate.work;
        if (!work) work = std::make_unique<held_launches>(queue);
        const cl_int status =
            static_cast<held_launches&>(*work).submit(launch, code, part, shape, changes, history);
        if (status != other_queue_is_unsettled) return status;
        held.unlock();
        queue.settle_all_queues();
    }
}

}  // namespace clsafe::detail
