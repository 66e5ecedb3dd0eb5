// What every entry point shares: counting, injected failures, and the ways to return a status or an answer.
#pragma once

#include <cstring>
#include <tuple>
#include <type_traits>

#include "state.hpp"

namespace strict::detail {

/// The status with which an entry point refuses the objects of a lost context.
inline constexpr cl_int still_works = CL_SUCCESS;
inline constexpr cl_int refused = CL_OUT_OF_RESOURCES;

/// Counts a call on `subject`, which may be any pointer.
std::shared_ptr<object> count_call(const void* subject);

/// Counts a call, and returns the status with which it must fail, if any.
cl_int admit(const char* name, const void* subject, cl_int when_lost);

/// Fails a function that returns a handle.
inline std::nullptr_t fail(cl_int* status, cl_int code) {
    if (status) *status = code;
    return nullptr;
}

/// The last three parameters of a clGet*Info function.
struct reply {
    std::size_t capacity;
    void* value;
    std::size_t* size;

    cl_int bytes(const void* data, std::size_t count) const {
        if (value && capacity < count) return CL_INVALID_VALUE;
        if (value && count != 0) std::memcpy(value, data, count);
        if (size) *size = count;
        return CL_SUCCESS;
    }
    cl_int text(const std::string& answer) const { return bytes(answer.c_str(), answer.size() + 1); }
    template <class T>
    cl_int with(const T& answer) const {
        return bytes(&answer, sizeof answer);
    }
};

/// The driver's answer to a query, or zero if it has none.
template <class T, class Query, class Handle>
T ask(Query query, Handle handle, cl_uint name) {
    T answer{};
    return query(handle, name, sizeof answer, &answer, nullptr) == CL_SUCCESS ? answer : T{};
}

template <class T, class Query, class Handle>
std::vector<T> ask_list(Query query, Handle handle, cl_uint name) {
    std::size_t size = 0;
    if (query(handle, name, 0, nullptr, &size) != CL_SUCCESS) return {};
    std::vector<T> answer(size / sizeof(T));
    query(handle, name, size, answer.data(), nullptr);
    return answer;
}

template <class First, class... Rest>
const void* subject_of(First first, Rest...) {
    if constexpr (std::is_pointer_v<First>) {
        return first;
    } else {
        return nullptr;
    }
}

inline const void* subject_of(cl_uint count, const cl_event* events) {
    return count != 0 && events ? events[0] : nullptr;
}

template <auto Slot, class Function = std::remove_reference_t<decltype(next.*Slot)>>
struct entry;

/// Stands in the dispatch table at `Slot`, in front of the function that does the work.
template <auto Slot, class Result, class... Args>
struct entry<Slot, Result(CL_API_CALL*)(Args...)> {
    static inline const char* name;
    static inline cl_int when_lost;
    static inline Result (*body)(Args...);

    static Result CL_API_CALL call(Args... args) {
        const cl_int status = admit(name, subject_of(args...), when_lost);
        if (status == CL_SUCCESS) return body(args...);
        if constexpr (std::is_pointer_v<Result>) {
            return fail(std::get<sizeof...(Args) - 1>(std::tuple{args...}), status);
        } else {
            return status;
        }
    }

    static void install(cl_icd_dispatch& table, const char* text, cl_int lost, Result (*work)(Args...)) {
        name = text;
        when_lost = lost;
        body = work;
        table.*Slot = call;
    }
};

#define STRICT_HOOK(name, when_lost, ...) \
    entry<&cl_icd_dispatch::name>::install(table, #name, when_lost, __VA_ARGS__)
#define STRICT_PASS(name, when_lost) STRICT_HOOK(name, when_lost, next.name)

/// The body of a function that creates an object in the context given first.
template <auto Slot, class Record, class... Args>
auto create(cl_context owner, Args... args) {
    const auto handle = (next.*Slot)(owner, args...);
    if (handle) adopt(handle, std::make_shared<Record>(), owner);
    return handle;
}

void hook_devices(cl_icd_dispatch& table);
void hook_queues(cl_icd_dispatch& table);
void hook_memory(cl_icd_dispatch& table);
void hook_transfers(cl_icd_dispatch& table);
void hook_programs(cl_icd_dispatch& table);
void hook_kernels(cl_icd_dispatch& table);

}  // namespace strict::detail
