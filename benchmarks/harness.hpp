// One Google Benchmark is one row of the table. Its columns take turns inside each iteration, in
// rotating order, so that drift and noise fall on all of them alike.
#pragma once

#include <clsafe/clsafe.hpp>

#include <chrono>
#include <deque>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <typeindex>
#include <utility>
#include <vector>

namespace bench {

struct options {
    bool small = false;   ///< sizes for a CPU device
    double seconds = 10;  ///< the length of the uniform kernel of slices/
    double warm = 0;      ///< how long clsafe's column goes on running untimed, so that it can tune
    std::string chart;    ///< where to write the chart of the jobs, if anywhere
};

/// One column's work. Only `run` is timed, and it returns with the device idle. `thorough` is set
/// for the first and the last run, where whole results are compared and not only samples.
struct trial {
    std::function<void(bool thorough)> before = [](bool) {};
    std::function<void()> run;
    std::function<void(bool thorough)> check;  ///< throws if the result is wrong
    std::function<double()> own_time = {};     ///< if set, replaces the time that `run` took
    std::function<std::map<std::string, double>()> counters = {};
};

/// A row's ratios are best peer / subject (a speed-up), and subject / baseline and extra / baseline (costs).
enum class role { peer, subject, baseline, extra };

struct column {
    std::string name;
    role part;
    trial work;
};

/// A row made ready to run. `data` is what the trials refer to, and outlives them.
struct lineup {
    std::shared_ptr<void> data;
    std::vector<column> columns;
};

struct schedule {
    int warm_ups = 3;
    int rounds = 5;
    int operations = 1;  ///< in one run; times are reported for one of them
};

/// Thrown while making a lineup when the machine lacks what the row needs.
struct unavailable : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct timing {
    std::string name;
    role part;
    std::vector<double> samples;
    double median() const;
};

struct result {
    std::string name;
    std::vector<timing> timings = {};
    std::map<std::string, double> counters = {};
    std::string problem = {};  ///< why the row has no timings
    bool failed = false;
};

template <class Function>
double seconds_for(Function&& function) {
    const auto start = std::chrono::steady_clock::now();
    function();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class T>
std::shared_ptr<T> share(T value) {
    return std::make_shared<T>(std::move(value));
}

/// Lets a closure that owns kernels and buffers be a std::function.
template <class Closure>
std::function<void()> copyable(Closure closure) {
    return [shared = share(std::move(closure))] { (*shared)(); };
}

class suite {
public:
    explicit suite(options chosen) : flags(std::move(chosen)) {}

    const options flags;
    clsafe::queue queue;

    template <class T>
    T pick(T for_gpu, T for_cpu) const {
        return flags.small ? for_cpu : for_gpu;
    }

    /// Registers a row. `make` runs only if the filter selects it.
    void add(const std::string& name, schedule plan, std::function<lineup()> make);

    /// The one adapter of this type, on the device of `queue`.
    template <class Api>
    Api& api() {
        auto& slot = adapters_[typeid(Api)];
        if (!slot) slot = std::make_shared<Api>(queue);
        return *static_cast<Api*>(slot.get());
    }

    /// The column that `prepare(api, data)` makes for one adapter.
    template <class Api, class Prepare, class Data>
    column column_of(role part, Prepare prepare, Data& data) {
        trial work = prepare(api<Api>(), data);
        if constexpr (requires { Api::tune(work); }) Api::tune(work);
        return {Api::name, part, std::move(work)};
    }

    const std::deque<result>& results() const { return results_; }

private:
    std::map<std::type_index, std::shared_ptr<void>> adapters_;
    std::deque<result> results_;
};

void add_launches(suite&);
void add_jobs(suite&);
void add_group_sizes(suite&);
void add_transfers(suite&);
void add_churn(suite&);
void add_memory_calls(suite&);
void add_object_calls(suite&);
void add_bounds_checks(suite&);
void add_slices(suite&);
void add_stream(suite&);
void add_spread(suite&);

void write_tables(std::ostream&, const std::string& device, const std::deque<result>&);
void write_chart(std::ostream&, const std::string& device, const std::deque<result>&);

}  // namespace bench
