// The host's side of a resumable variant: the memory in which work-items pause, and the code that continues
// them.
//
// A slice that carries fuel is run like this:
//
//     buffers.attach(launch, starts, shape);    // Enqueue `starts`, and then:
//     while (buffers.wait_and_look(...).paused_items != 0) {
//         buffers.reopen(...);                  // Enqueue continuation_of(starts), with the same shape.
//     }
#pragma once

#include "../emit/resume_control.hpp"
#include "hidden_arguments.hpp"

namespace clsafe::detail {

/// The bytes that a launch of a resumable variant keeps for each group.
inline std::uint64_t pause_bytes_of_group(const bound_launch& launch, const compiled_kernel& code,
                                          const extent& local) {
    std::uint64_t bytes =
        volume(local) * (code.hidden.frame_bytes + sizeof(std::uint32_t)) + code.hidden.own_local_bytes;
    for (const bound_argument& slot : launch.arguments.slots)
        if (slot.data == nullptr) bytes += slot.bytes_in(local);
    return bytes;
}

/// The most groups that may run at once, so that what they keep stays within 256 MiB and the device's limits.
inline std::uint64_t most_pausing_groups(const bound_launch& launch, const compiled_kernel& code,
                                         const extent& local) {
    context_state& context = *launch.queue().context;
    const std::lock_guard lock{context.mutex};
    const std::uint64_t total = context.device.limits.global_memory;
    const std::uint64_t free = total - std::min(context.live_bytes, total);
    const std::uint64_t room =
        std::min({std::uint64_t{256} << 20, allocator::limit(launch.queue()), free / 4});
    return room / pause_bytes_of_group(launch, code, local);
}

struct pause_status {
    std::uint32_t ticket = 0;  ///< Of the enqueue that has paused.
    std::uint32_t paused_items = 0;
};

class pause_buffers {
public:
    bool has_room(const bound_launch& launch, const compiled_kernel& code, const launch_shape& shape) const {
        const sizes needed = sizes_for(launch, code, shape);
        return control_ && control_->bytes >= needed.control &&
               (frames_ ? frames_->bytes : 0) >= needed.frames;
    }

    bool are_attached_to(const compiled_kernel& code) const {
        return id_ != 0 && code.hidden.pause_buffers_id == id_;
    }

    /// Makes room, and sets both buffers as the variant's last arguments. If there is no room yet, no launch
    /// that uses them may be paused.
    void attach(const bound_launch& launch, compiled_kernel& code, const launch_shape& shape) {
        if (!has_room(launch, code, shape)) grow(launch, sizes_for(launch, code, shape));
        hidden_state& hidden = code.hidden;
        hidden.control = control_.get();
        hidden.frames = hidden.frame_bytes != 0 ? frames_.get() : nullptr;
        if (hidden.pause_buffers_id == id_) return;
        const std::size_t index =
            launch.arguments.slots.size() + 1 + (code.checks ? 1 : 0) + (hidden.stray_count ? 1 : 0);
        hidden.pause_buffers_id = 0;
        set_buffer(launch, code, index, control_->native());
        if (hidden.frames != nullptr) set_buffer(launch, code, index + 1, frames_->native());
        hidden.pause_buffers_id = id_;
    }

    /// Waits for the queue. It leaves a fault to the caller.
    pause_status wait_and_look(queue_state& queue, std::string_view subject, call_site where) const {
        std::array<std::uint32_t, resume_control::first_item> words{};
        const auto read = [&](cl_event* event) {
            return clEnqueueReadBuffer(queue.native(), control_->native(), CL_TRUE, 0, sizeof words,
                                       words.data(), 0, nullptr, event);
        };
        queue.drain(subject, where, read, on_fault::leave_it);
        if (words[resume_control::buffer_moved] != 0)
            throw device_error{subject,
                               where,
                               {"cannot go on, because the driver moved a buffer between two slices; "
                                "launch it over a range that is .whole()"}};
        return {words[resume_control::ticket], words[resume_control::paused_items]};
    }

    /// Call before a paused launch is continued.
    void reopen(const bound_launch& launch) const {
        static_assert(resume_control::ticket == 0 && resume_control::paused_items == 1);
        static constexpr std::uint32_t zeros[2] = {};
        queue_state& queue = launch.queue();
        const cl_int status = queue.try_submit({"the resuming of a launch", launch.call.where}, [&] {
            return clEnqueueWriteBuffer(queue.native(), control_->native(), CL_FALSE, 0, sizeof zeros, zeros,
                                        0, nullptr, nullptr);
        });
        queue.check(status, launch.kernel.subject(), launch.call.where);
    }

private:
    struct sizes {
        std::uint64_t control, frames;
    };

    static sizes sizes_for(const bound_launch& launch, const compiled_kernel& code,
                           const launch_shape& shape) {
        if (code.hidden.frame_bytes == 0) return {resume_control::bytes(0), 0};
        const std::uint64_t groups = volume(groups_covering(shape.global, shape.local));
        const std::uint64_t items = groups * volume(shape.local);
        const std::uint64_t all = groups * pause_bytes_of_group(launch, code, shape.local);
        return {resume_control::bytes(items), all - items * sizeof(std::uint32_t)};
    }

    CLSAFE_OUT_OF_LINE void grow(const bound_launch& launch, const sizes& needed) {
        const auto renew = [&](std::shared_ptr<allocation>& buffer, std::uint64_t bytes, bool zeroed) {
            if (bytes <= (buffer ? buffer->bytes : 0)) return;
            buffer.reset();
            buffer = allocator{launch.queue(), "the state of paused work-items", bytes, 1, launch.call.where}
                         .buffer();
            buffer->zeroed = zeroed;
        };
        id_ = unique_number();
        renew(control_, needed.control, true);
        renew(frames_, needed.frames, false);
    }

    std::shared_ptr<allocation> control_, frames_;
    std::uint64_t id_ = 0;  ///< Changes with either buffer.
};

/// The variant that continues the work-items that `starts` has left paused. It keeps the launch's serial, by
/// which a loop that waits for another work-item learns of that one's fault.
inline compiled_kernel& continuation_of(const compiled_kernel& starts, variant_set& variants,
                                        const bound_launch& launch, const extent& local) {
    variant_form form = starts.form;
    form.resumes = resumption::continues;
    form.is_gated = false;
    form.special.unrolled = 0;  // The caller waits for this build.
    compiled_kernel* code = &variants.get(launch.kernel, form, launch.call.queue, launch.call.where);
    // The groups cannot change any more, so a variant that needs more registers is compiled for them.
    if (code->native && volume(local) > code->group_limit && form.required[0] == 0) {
        form.required = local;
        compiled_kernel& fitted = variants.get(launch.kernel, form, launch.call.queue, launch.call.where);
        if (fitted.native) code = &fitted;
    }
    code->hidden.serial = starts.hidden.serial;
    if (code->native) return *code;
    throw limit_error{
        launch.kernel.subject(),
        launch.call.where,
        {"has paused in a long loop, and the variant that continues it does not build: ", code->why_not,
         "\n  To run it without pauses, launch it over a range that is .whole()"}};
}

}  // namespace clsafe::detail
