#include "state.hpp"

#include "timeline.hpp"

namespace strict::detail {
namespace {

struct guarded_state {
    std::mutex mutex;
    state value;
};

// Never destroyed: the program's static objects may release their handles after this library's are gone.
guarded_state& global() {
    static auto* const instance = new guarded_state;
    return *instance;
}

std::vector<std::shared_ptr<object>> all_objects() {
    std::vector<std::shared_ptr<object>> records;
    const locked state;
    for (const auto& entry : state->objects) records.push_back(entry.second.lock());
    return records;
}

}  // namespace

cl_icd_dispatch next{};

locked::locked() : guard_(global().mutex) {}

state* locked::operator->() const { return &global().value; }

bool loaded() {
    return locked { } -> loaded; }

object::~object() {
    const locked state;
    // The driver may already have given the same address to a new object.
    const auto entry = state->objects.find(handle);
    if (entry != state->objects.end() && entry->second.expired()) state->objects.erase(entry);
}

std::shared_ptr<object> find_object(const void* handle) {
    const locked state;
    const auto entry = state->objects.find(handle);
    return entry == state->objects.end() ? nullptr : entry->second.lock();
}

void adopt(void* handle, const std::shared_ptr<object>& record, const void* parent) {
    record->handle = handle;
    record->references = 1;
    record->self = record;
    record->parent = find_object(parent);
    record->home = record->parent ? record->parent->home : dynamic_cast<context*>(record.get());
    const locked state;
    record->generation = state->now.generation;
    state->objects[handle] = record;
    ++state->count.live_objects;
}

void add_reference(const void* handle) {
    const auto record = find_object(handle);
    const locked state;
    if (!record || record->references++ > 0) return;
    record->self = record;
    if (record->generation == state->now.generation) ++state->count.live_objects;
}

void drop_reference(const void* handle) {
    const auto record = find_object(handle);
    const locked state;
    if (!record || --record->references != 0) return;
    record->self.reset();
    if (record->generation == state->now.generation) --state->count.live_objects;
}

}  // namespace strict::detail

namespace strict {

using detail::locked;

scope::scope(const limits& wanted) {
    const locked state;
    state->now = {wanted, true, state->now.generation + 1};
    state->count = {};
    state->inject = {};
}

scope::~scope() {
    const locked state;
    const long generation = state->now.generation;
    state->now = state->outside_scopes;
    state->now.generation = generation;
    state->inject = {};
}

void fail_call(long nth, cl_int code) {
    const locked state;
    state->inject.calls_left = nth;
    state->inject.code = code;
    state->inject.failed = nullptr;
}

const char* failed_call() {
    return locked { } -> inject.failed; }

void lose_after_launches(long n) { lose_after_launches(n, nullptr); }

void lose_after_launches(long n, cl_context only) {
    const locked state;
    state->inject.launches_left = n;
    state->inject.only = only;
}

void fail_launch_quietly(long n, spread how_far) {
    const locked state;
    state->inject.launches_until_quiet_failure = n;
    state->inject.quiet_spread = how_far;
}

counters count() {
    for (const auto& record : detail::all_objects()) {
        if (record && record->home == record.get()) detail::time_finished_launches(*record->home);
    }
    return locked { } -> count; }

}  // namespace strict
