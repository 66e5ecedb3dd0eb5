// The caller's buffers and images, described to the core without being retained.
//
// A reference would keep a released buffer's memory in use, and would show in its reference count. Without
// one, the driver may give the same handle to a new buffer. So each handle gets a destructor callback, which
// marks its description as stale. NVIDIA's driver can reuse the handle before it calls back, though. So the
// layer tells of each new handle, and where new handles are not seen, each launch asks the driver again.
#pragma once

#include "../driver/adoption.hpp"

namespace clsafe::detail {

/// One flag for each live handle, however many queues borrow it, as a callback cannot be removed.
class memory_lifetimes {
public:
    using flag = std::shared_ptr<std::atomic<bool>>;

    /// The flag is set when the driver destroys `native`.
    static flag destruction_of(cl_mem native) {
        memory_lifetimes& self = instance();
        std::unique_lock lock{self.mutex_};
        flag& entry = self.flags_[native];
        if (entry) return entry;
        entry = std::make_shared<std::atomic<bool>>(false);
        flag destroyed = entry;
        lock.unlock();
        const cl_int status = clSetMemObjectDestructorCallback(native, on_destruction, destroyed.get());
        if (status != CL_SUCCESS) mark_destroyed(native);
        return destroyed;
    }

    /// With `only`, it leaves any other flag alone.
    static void mark_destroyed(cl_mem native, const void* only = nullptr) {
        memory_lifetimes& self = instance();
        const std::lock_guard lock{self.mutex_};
        const auto found = self.flags_.find(native);
        if (found == self.flags_.end()) return;
        if (only != nullptr && only != found->second.get()) return;
        *found->second = true;
        self.flags_.erase(found);
    }

private:
    // Never destroyed: a driver may call back during exit.
    static memory_lifetimes& instance() {
        static auto* const lifetimes = new memory_lifetimes;
        return *lifetimes;
    }

    /// By now the handle may have another owner, with a flag of its own.
    static void CL_CALLBACK on_destruction(cl_mem native, void* own_flag) {
        mark_destroyed(native, own_flag);
    }

    std::mutex mutex_;
    std::map<cl_mem, flag> flags_;
};

/// What one queue has borrowed. No other queue shares these descriptions, so the core orders nothing between
/// queues: that is the caller's business.
class borrowed_memory {
public:
    struct entry {
        memory_span view;
        cl_mem_object_type type = 0;
        memory_lifetimes::flag destroyed;
    };

    /// Null unless `native` was borrowed before and still lives.
    const entry* find(cl_mem native) const {
        const auto found = entries_.find(native);
        if (found == entries_.end() || found->second.destroyed->load()) return nullptr;
        return &found->second;
    }

    const entry& borrow(const queue_ptr& queue, cl_mem native, call_site where) {
        if (const entry* known = find(native)) return *known;
        require_adoptable(*queue, native, clGetMemObjectInfo, CL_MEM_CONTEXT, "a kernel's argument", where);
        const auto type = memory_property<cl_mem_object_type>(native, CL_MEM_TYPE, where);
        cl_mem parent = type == CL_MEM_OBJECT_BUFFER ? parent_of(native, where) : nullptr;
        std::shared_ptr<allocation> whole =
            parent != nullptr ? borrow(queue, parent, where).view.memory : nullptr;
        std::shared_ptr<allocation> memory = describe(queue, native, std::move(whole), where);
        if (type != CL_MEM_OBJECT_BUFFER) describe_image(*memory, where);
        const std::size_t bytes = memory->bytes;
        entry borrowed{{queue, std::move(memory), 0, bytes}, type, memory_lifetimes::destruction_of(native)};
        entry& kept = entries_[native];
        kept = std::move(borrowed);
        return kept;
    }

    /// Marks what is known of `native` as stale if the driver now describes that handle otherwise.
    void confirm(cl_mem native, call_site where) const {
        const entry* const known = find(native);
        if (known == nullptr || still_fits(*known, where)) return;
        memory_lifetimes::mark_destroyed(native);
    }

    /// Drops stale entries now and then. No entry may be in use.
    void tidy() {
        if (entries_.size() < tidy_at_) return;
        std::erase_if(entries_, [](const auto& known) { return known.second.destroyed->load(); });
        tidy_at_ = 2 * entries_.size() + least_entries_to_tidy;
    }

private:
    bool still_fits(const entry& known, call_site where) const {
        const allocation& memory = *known.view.memory;
        auto* const native = memory.native();
        if (memory_property<std::size_t>(native, CL_MEM_SIZE, where) != memory.bytes) return false;
        if (memory_property<cl_mem_object_type>(native, CL_MEM_TYPE, where) != known.type) return false;
        if (host_flag_of(native, where) != memory.flags) return false;
        if (known.type != CL_MEM_OBJECT_BUFFER) return is_same_image(memory, where);

        auto* const parent = parent_of(native, where);
        if (parent == nullptr) return memory.whole == nullptr;
        confirm(parent, where);
        const entry* const whole = find(parent);
        return whole != nullptr && whole->view.memory == memory.whole &&
               memory_property<std::size_t>(native, CL_MEM_OFFSET, where) == memory.origin;
    }

    static bool is_same_image(const allocation& image, call_site where) {
        const cl_image_format format = format_of_image(image.native(), where);
        return extent_of_image(image.native(), where) == image.image_size &&
               format.image_channel_order == image.format.image_channel_order &&
               format.image_channel_data_type == image.format.image_channel_data_type;
    }

    static cl_mem_flags host_flag_of(cl_mem native, call_site where) {
        return memory_property<cl_mem_flags>(native, CL_MEM_FLAGS, where) & CL_MEM_USE_HOST_PTR;
    }

    static std::shared_ptr<allocation> describe(const queue_ptr& queue, cl_mem native,
                                                std::shared_ptr<allocation> whole, call_site where) {
        static const std::atomic<bool> never_release{true};
        block unowned;
        unowned.native = handle<cl_mem>{native, releaser{&never_release}};
        auto memory =
            std::make_shared<allocation>(queue->context, std::move(unowned), 0, where, std::move(whole));
        memory->exposed = true;
        memory->untouched = false;
        {
            // It is not the library's memory, and is described once for each queue.
            const std::lock_guard lock{queue->context->mutex};
            queue->context->live.erase(memory.get());
        }
        memory->bytes = memory_property<std::size_t>(native, CL_MEM_SIZE, where);
        memory->flags = host_flag_of(native, where);
        memory->memory.capacity = memory->bytes;
        if (memory->whole) memory->origin = memory_property<std::size_t>(native, CL_MEM_OFFSET, where);
        return memory;
    }

    static constexpr std::size_t least_entries_to_tidy = 64;

    std::map<cl_mem, entry> entries_;
    std::size_t tidy_at_ = least_entries_to_tidy;
};

}  // namespace clsafe::detail
