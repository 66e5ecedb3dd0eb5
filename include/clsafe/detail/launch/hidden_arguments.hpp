// Sets what a variant takes after the user's arguments: its hidden words, the queue's fault log, and the
// count of stray reads. emit/variant.hpp says what each word means.
#pragma once

#include "../driver/pinned_block.hpp"
#include "enqueue.hpp"
#include "fault.hpp"

namespace clsafe::detail {

inline handle<cl_mem> buffer_holding(const bound_launch& launch, std::span<std::byte> contents) {
    const context_state& context = *launch.queue().context;
    cl_int status = CL_SUCCESS;
    handle<cl_mem> buffer =
        context.own(clCreateBuffer(context.native.get(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                   contents.size(), contents.data(), &status));
    launch.queue().check(status, launch.kernel.subject(), launch.call.where);
    return buffer;
}

/// A GPU's driver may block in a read to ordinary memory, even if it is asked not to.
inline std::shared_ptr<void> status_word(queue_state& queue, call_site where) {
    if (queue.device().type != device_type::gpu) return std::make_shared<std::uint32_t>();
    try {
        const auto pinned = std::make_shared<pinned_block>(queue, sizeof(std::uint32_t), where);
        return {pinned, pinned->data()};
    } catch (const limit_error&) {
        return std::make_shared<std::uint32_t>();
    }
}

/// For a queue's first checked launch.
CLSAFE_OUT_OF_LINE inline fault_watch& start_watching(const bound_launch& launch) {
    static_assert(fault_log::first_serial == 0, "a fault_watch reads the first word");
    queue_state& queue = launch.queue();
    std::vector<std::byte> zeros(fault_log::bytes);
    const auto watch =
        std::make_shared<fault_watch>(queue.own, queue.out_of_order, buffer_holding(launch, zeros),
                                      fault_log::words, status_word(queue, launch.call.where));
    const std::lock_guard lock{queue.context->mutex};
    return queue.fault_reads.keep_own(watch);
}

inline std::uint64_t value_of(const hidden_word& word, const bound_launch& launch, const launch_part& part,
                              const hidden_state& hidden) {
    const range& items = launch.arguments.items;
    const std::size_t i = word.index;
    switch (word.meaning) {
        case word_meaning::first_id:
            return items.first()[i] + part.items.first[i];
        case word_meaning::item_count:
            return part.items.size[i];
        case word_meaning::global_size:
            return items.size()[i];
        case word_meaning::global_offset:
            return items.first()[i];
        case word_meaning::first_group:
            return part.local[i] == 0 ? 0 : part.items.first[i] / part.local[i];
        case word_meaning::group_count:
            return part.local[i] == 0 ? 0 : divide_up(items.size()[i], part.local[i]);
        case word_meaning::shift:
            return static_cast<std::uint64_t>(launch.arguments.slots[i].shift);
        case word_meaning::window_start:
            return static_cast<std::uint64_t>(launch.arguments.slots[i].start);
        case word_meaning::window_bytes:
            return launch.arguments.slots[i].bytes_in(part.local);
        case word_meaning::fuel:
            return hidden.fuel;
        case word_meaning::ticket:
            return hidden.ticket;
        default:
            return hidden.serial;
    }
}

inline void set_buffer(const bound_launch& launch, compiled_kernel& code, std::size_t index, cl_mem buffer) {
    set_argument(launch, code, index, sizeof(cl_mem), &buffer);
}

inline void set_words(const bound_launch& launch, compiled_kernel& code, const launch_part& part) {
    hidden_state& hidden = code.hidden;
    std::byte* next = hidden.bytes.data();
    for (const hidden_word& word : hidden.words) {
        const std::uint64_t value = value_of(word, launch, part, hidden);
        const auto narrow = static_cast<std::uint32_t>(value);
        if (hidden.word_bytes == sizeof value)
            std::memcpy(next, &value, sizeof value);
        else
            std::memcpy(next, &narrow, sizeof narrow);
        next += hidden.word_bytes;
    }
    const std::size_t index = launch.arguments.slots.size();
    if (!hidden.words_in_buffer)
        return set_argument(launch, code, index, hidden.bytes.size(), hidden.bytes.data());
    // Launches that are still in the queue keep their own buffers.
    hidden.word_buffer = buffer_holding(launch, hidden.bytes);
    set_buffer(launch, code, index, hidden.word_buffer.get());
}

/// Gives a checked launch its serial and the log of the queue that it goes to.
inline void prepare_fault_log(const bound_launch& launch, compiled_kernel& code) {
    hidden_state& hidden = code.hidden;
    fault_watch* const existing = launch.queue().fault_reads.own();
    hidden.watch = existing != nullptr ? existing : &start_watching(launch);
    if (code.form.resumes != resumption::continues) hidden.serial = hidden.watch->new_serial();
    if (hidden.log_id == hidden.watch->id()) return;
    const std::size_t index = launch.arguments.slots.size() + 1;
    hidden.log_id = 0;
    set_buffer(launch, code, index, hidden.watch->log());
    if (hidden.stray_count != nullptr) set_buffer(launch, code, index + 1, hidden.stray_count->native());
    hidden.log_id = hidden.watch->id();
}

/// `changes` has at least what differs from the last time that this was called for `code`.
inline void set_hidden_arguments(const bound_launch& launch, compiled_kernel& code, const launch_part& part,
                                 const argument_changes& changes) {
    if (code.checks) {
        prepare_fault_log(launch, code);
        if (changes.lengths)
            code.hidden.description = std::make_shared<launch_description>(launch, part.local);
    }
    if (code.checks || code.hidden.has_control || changes.items || changes.windows)
        set_words(launch, code, part);
}

/// Sets the arguments that have changed, and enqueues a kernel that the host will not wait for.
CLSAFE_OUT_OF_LINE inline cl_int submit_changed(const bound_launch& launch, compiled_kernel& code,
                                                const launch_part& part, const launch_shape& shape,
                                                const argument_changes& changes) {
    const std::unique_lock lock = lock_if_shared(code);
    set_arguments(launch, code, code.shared ? index_set::all() : changes.parameters, part.local);
    if (!code.original) set_hidden_arguments(launch, code, part, changes);
    return submit_unwaited(launch, code, shape);
}

}  // namespace clsafe::detail
