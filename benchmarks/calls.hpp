// calls/: each public call against its nearest C equivalent, small and large.
#pragma once

#include "adapters/c_api.hpp"
#include "adapters/safe.hpp"
#include "expectation.hpp"

namespace bench {

using floats = std::vector<float>;

struct call_data {
    floats x;
    expectation<float> wanted;
    int times;
    floats result = {};
};

template <class Api>
constexpr bool is_safe = std::is_same_v<Api, safe>;

/// `x` is digits, and `wanted` gives the result from an index. A run makes the call `times` times.
template <class Prepare, class Reference>
void add_call(suite& all, const std::string& name, std::size_t count, int times, Prepare prepare,
              Reference wanted) {
    all.add("calls/" + name, {.rounds = 6, .operations = times}, [=, &all] {
        const auto data =
            share(call_data{tabulate(count, digit), expectation{tabulate(count, wanted)}, times});
        return lineup{data,
                      {all.column_of<safe>(role::subject, prepare, *data),
                       all.column_of<c_api>(role::baseline, prepare, *data)}};
    });
}

inline void wait_and_release(cl_event event) {
    const owned<cl_event, clReleaseEvent> held{event};
    check(clWaitForEvents(1, &event), "clWaitForEvents");
}

}  // namespace bench
