// The layer's shared state: the scope in force, and a record of each OpenCL object.
//
// There are two kinds of lock. The global one is never held over a driver call or a record's destructor,
// because drivers run callbacks under their own locks. A context's lock is taken first, and is held over
// driver calls that do not block.
#pragma once

// The dispatch table has typed entries only up to the targeted version.
#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <atomic>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "strict.hpp"

namespace strict::detail {

/// The next layer, or the driver: the only way in which this library calls OpenCL.
extern cl_icd_dispatch next;

struct settings : limits {
    bool in_scope = false;
    long generation =
        0;  ///< Numbers the scopes, so that leftovers of one stay out of the next one's counters.
};

struct context;

/// Lives while the program or a dependent object refers to the handle, as the driver's object does.
struct object {
    virtual ~object();

    void* handle = nullptr;
    long generation = 0;
    long references = 0;           ///< The program's own.
    std::shared_ptr<object> self;  ///< Set while there are any.
    std::shared_ptr<object> parent;
    context* home = nullptr;  ///< Kept alive through `parent`. Null in a context that the layer did not see.
};

/// A launch whose device time has not been read yet.
struct launch {
    cl_event event;
    long position;
    long batch;
    long generation;
    double watchdog_ms;
};

/// How many of a queue's launches there are, and how many the program knows to be complete.
struct progress {
    long launched = 0;
    long known = 0;
    long generation = 0;
};

/// For each queue, the number of launches that must be complete once some command is.
using coverage = std::map<std::shared_ptr<progress>, long>;

/// The work of one queue, which may outlast the queue. Guarded by the context's lock.
struct lane {
    std::weak_ptr<object> queue;
    std::deque<launch> pending;
    cl_event last = nullptr;
    std::shared_ptr<progress> count = std::make_shared<progress>();
    coverage covered;  ///< By the next command.
    long open_batch = 0;
    long timed_batch = -1;
    double timed_batch_ms = 0;
    bool failing = false;  ///< A quiet failure has spread to it, so the events of all later commands fail.
};

struct context : object {
    ~context() override;

    void(CL_CALLBACK* notify)(const char*, const void*, std::size_t, void*) = nullptr;
    void* notify_data = nullptr;
    cl_device_id device = nullptr;
    std::atomic<std::size_t> committed_bytes = 0;
    std::atomic<bool> lost = false;      ///< No more work is accepted.
    std::atomic<bool> reported = false;  ///< The work is drained and a failure has been returned.

    std::recursive_mutex mutex;
    std::vector<std::shared_ptr<lane>> lanes;
    std::vector<cl_event> open_user_events;
    long position = 0;                              ///< Of the latest command, over all queues.
    long fault = std::numeric_limits<long>::max();  ///< The position of the launch that loses the context.
};

struct queue : object {
    cl_command_queue_properties properties = 0;  ///< As the program asked for them.
    std::shared_ptr<lane> work = std::make_shared<lane>();
};

struct event : object {
    long position = 0;  ///< Zero for a user event.
    coverage covered;
    cl_int failure = CL_SUCCESS;  ///< Reported in place of CL_COMPLETE.
};

struct memory : object {
    ~memory() override;

    std::size_t size = 0;
    std::size_t device_bytes = 0;  ///< Zero in host memory, and for a part of another object.
    bool committed = false;
    bool garbage = false;  ///< The layer added CL_MEM_COPY_HOST_PTR.
};

struct program : object {
    std::optional<std::string> source;   ///< Without the layer's prelude.
    std::optional<std::string> options;  ///< Set if the layer added to them. Guarded by the global lock.
};

struct argument {
    cl_kernel_arg_address_qualifier space = 0;  ///< Zero if unknown.
    std::weak_ptr<memory> bound;
    std::size_t local_bytes = 0;
    std::size_t bytes = 0;  ///< Of the value that was set, or of a pointer.
};

struct kernel : object {
    std::vector<argument> arguments;  ///< Guarded by the global lock.
    std::array<std::size_t, 3> required{};
    std::size_t static_local_bytes = 0;
    std::atomic<bool> launched = false;
};

struct faults {
    long calls_left = 0;
    cl_int code = CL_SUCCESS;
    const char* failed = nullptr;
    long launches_left = 0;
    cl_context only = nullptr;
    long launches_until_quiet_failure = 0;
    spread quiet_spread = spread::nowhere;
};

struct state {
    settings now;
    settings outside_scopes;  ///< From STRICT_PROFILE.
    counters count;
    faults inject;
    bool loaded = false;
    std::unordered_map<const void*, std::weak_ptr<object>> objects;
};

/// Access to the state, under the global lock.
class locked {
public:
    locked();
    state* operator->() const;

private:
    std::lock_guard<std::mutex> guard_;
};

inline settings current() {
    return locked { } -> now; }

/// Zero stands for no limit.
inline bool exceeds(std::size_t value, std::size_t limit) { return limit != 0 && value > limit; }

std::shared_ptr<object> find_object(const void* handle);

template <class Record>
std::shared_ptr<Record> find(const void* handle) {
    return std::dynamic_pointer_cast<Record>(find_object(handle));
}

/// Starts tracking a handle to which the program has one reference.
void adopt(void* handle, const std::shared_ptr<object>& record, const void* parent);
void add_reference(const void* handle);
void drop_reference(const void* handle);

}  // namespace strict::detail
