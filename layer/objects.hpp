// The program's OpenCL objects, as far as the layer follows them.
//
// The program keeps the driver's own handles, so a call that the layer does not know needs no translation.
// Beside each handle is a record, which counts the program's references and goes with the last of them.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "reports.hpp"

namespace clsafe::layer {

using detail::waiting;
namespace core = detail::core;

/// The lock is never held during a call that may block, nor while a record is destroyed.
template <class Handle, class Record>
class object_table {
public:
    using record_ptr = std::shared_ptr<Record>;

    void add(Handle handle, record_ptr record) {
        const std::lock_guard lock{mutex_};
        entry& place = entries_[handle];
        place.references = 1;
        place.record.swap(record);
        size_ = entries_.size();
        ++changes_;
    }

    /// Null if the handle is not followed.
    record_ptr find(Handle handle) const {
        if (size_ == 0) return nullptr;
        const std::lock_guard lock{mutex_};
        const auto found = entries_.find(handle);
        return found != entries_.end() ? found->second.record : nullptr;
    }

    /// Like `find`, for a handle that the program holds during this call. It takes no lock if this thread
    /// asked for the same handle last time.
    Record* borrow(Handle handle) const {
        struct answer {
            Handle handle;
            std::uint64_t changes;
            Record* record;
        };
        static thread_local answer latest{};
        const std::uint64_t changes = changes_;
        if (latest.handle != handle || latest.changes != changes)
            latest = {handle, changes, find(handle).get()};
        return latest.record;
    }

    void retain(Handle handle) {
        if (size_ == 0) return;
        const std::lock_guard lock{mutex_};
        const auto found = entries_.find(handle);
        if (found != entries_.end()) ++found->second.references;
    }

    /// Returns the record if that was its last reference. Call it before the driver's release, after which
    /// the handle may be given to another thread's new object.
    record_ptr release(Handle handle) {
        if (size_ == 0) return nullptr;
        const std::lock_guard lock{mutex_};
        const auto found = entries_.find(handle);
        if (found == entries_.end() || --found->second.references != 0) return nullptr;
        record_ptr last = std::move(found->second.record);
        entries_.erase(found);
        size_ = entries_.size();
        ++changes_;
        return last;
    }

    /// `keep` is called under the lock, and says which to return.
    template <class Keep>
    std::vector<record_ptr> all(Keep keep) const {
        std::vector<record_ptr> kept;
        const std::lock_guard lock{mutex_};
        for (const auto& [handle, known] : entries_)
            if (keep(*known.record)) kept.push_back(known.record);
        return kept;
    }
    std::vector<record_ptr> all() const {
        return all([](const Record&) { return true; });
    }

    std::size_t size() const { return size_; }

private:
    struct entry {
        std::size_t references = 0;
        record_ptr record;
    };

    mutable std::mutex mutex_;
    std::map<Handle, entry> entries_;
    std::atomic<std::size_t> size_{0};
    std::atomic<std::uint64_t> changes_{0};  ///< Counts the entries that have come or gone.
};

struct queue_record {
    cl_command_queue native = nullptr;
    cl_context context = nullptr;
    cl_device_id device = nullptr;

    // See settling.cpp. The two flags are changed under the mutex.
    std::atomic<bool> is_launching{false};
    std::atomic<bool> is_unsettled{false};  ///< Launches in it may have paused.
    std::atomic<int> commands_under_way{0};

    std::mutex mutex;                  ///< Held for a whole launch. It guards the members below.
    core::foreign_queue_ptr state;     ///< Made when it is first needed.
    cl_event latest_launch = nullptr;  ///< It is only compared.

    detail::foreign_queue& open(call_site where) {
        if (!state) state = core::open_foreign_queue(native, where);
        return *state;
    }
};

struct program_record {
    cl_context context = nullptr;
    std::optional<std::string> text;  ///< If it was made from source.

    std::mutex mutex;  ///< For the members below.
    /// What it was last built from for each device. The null device stands for all.
    std::map<cl_device_id, core::foreign_source_ptr> built;
    /// For each device: the source of a compiled object, or those of a library. Null stands for a binary.
    std::map<cl_device_id, std::vector<core::foreign_object_ptr>> compiled;
    const char* why_no_source = "it has no source";

    core::foreign_source_ptr source_for(cl_device_id device) {
        const std::lock_guard lock{mutex};
        auto found = built.find(device);
        if (found == built.end()) found = built.find(nullptr);
        return found != built.end() ? found->second : nullptr;
    }
};

/// As in OpenCL, only one thread at a time may set a kernel's arguments.
struct kernel_record {
    cl_program native_program = nullptr;      ///< Its record counts this kernel as a reference.
    std::shared_ptr<program_record> program;  ///< Null if the program is not followed.
    std::string name;
    enum class setting : std::uint8_t { none, raw, svm_pointer };
    std::vector<setting> settings;
    std::vector<detail::raw_argument> arguments;  ///< They point into `bytes`.
    std::vector<std::string> bytes;
    bool has_execution_info = false;

    /// Null if there is none. A program cannot be built again while it has kernels, so the answer stays.
    detail::foreign_source* source_for(cl_device_id device) {
        if (first_device_ == device) return first_source_.get();
        const core::foreign_source_ptr code = program->source_for(device);
        std::call_once(has_first_, [&] {
            first_source_ = code;
            first_device_ = device;
        });
        return code.get();
    }

private:
    std::once_flag has_first_;
    core::foreign_source_ptr first_source_;
    std::atomic<cl_device_id> first_device_{nullptr};
};

struct memory_record {
    cl_context context = nullptr;
    std::size_t bytes = 0;
    bool is_own_storage = true;  ///< False for a sub-buffer, and for an image over a buffer.
    bool is_on_device = true;    ///< False if it lies in the host's memory.
    extent pixels{};             ///< Of an image, in each coordinate that it has. Zeros for the rest.
    call_site where;
};

struct event_record {
    cl_event first_slice = nullptr;  ///< Retained. Set for a launch that ran as several commands.
    std::atomic<cl_context> pending_in{nullptr};  ///< Set for a user event until its status is.
};

// These are never destroyed: the program's static objects may still make calls.
inline auto& queues = *new object_table<cl_command_queue, queue_record>;
inline auto& programs = *new object_table<cl_program, program_record>;
inline auto& kernels = *new object_table<cl_kernel, kernel_record>;
inline auto& memories = *new object_table<cl_mem, memory_record>;
inline auto& events = *new object_table<cl_event, event_record>;

/// Zero if the driver refuses the query.
template <class Value, class Get, class... Keys>
Value ask(Get get, Keys... keys) {
    Value value{};
    get(keys..., sizeof value, &value, nullptr);
    return value;
}

/// Empty if the driver refuses the query.
template <class Value, class Get, class... Keys>
std::vector<Value> ask_list(Get get, Keys... keys) {
    std::size_t bytes = 0;
    get(keys..., 0, nullptr, &bytes);
    std::vector<Value> values(bytes / sizeof(Value));
    if (!values.empty() && get(keys..., bytes, values.data(), nullptr) != CL_SUCCESS) values.clear();
    return values;
}

/// Takes the status of the driver's retain function, and passes it on.
template <class Table, class Handle>
cl_int count_retain(cl_int status, Table& table, Handle handle) {
    if (status == CL_SUCCESS) table.retain(handle);
    return status;
}

}  // namespace clsafe::layer
