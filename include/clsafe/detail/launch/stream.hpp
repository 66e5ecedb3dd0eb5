// Launches with `chunked` arguments. Workers, each with its own queue, take pieces of the range in turn and
// upload, run and download them; several on one device overlap those stages.
#pragma once

#include "../plan/pieces.hpp"
#include "make_kernel.hpp"
#include "run.hpp"

namespace clsafe::detail {

class stream {
public:
    stream(launch_job& job, std::span<const argument> arguments)
        : job_{job}, k_{job.k}, arguments_{arguments}, outer_{job.items.dimensions() - 1} {}

    void run() {
        require_streamable();
        k_.last = {true};
        k_.notes.clear();
        hire_workers();
        share_out();
        job_.q().finish(k_.subject(), job_.where);
        prepare_workers();
        thread_team{}.run(workers_.size() + 1,
                          [&](std::size_t i) { i == 0 ? supervise() : work(workers_[i - 1]); });
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    struct worker {
        kernel_state* kernel;
        std::size_t device;
        std::vector<memory_span>
            memory;  ///< For each argument: room for a piece, or a copy on another device.
        std::vector<argument> arguments;
        std::vector<std::vector<char>> results;  ///< For each argument: a piece, until all of it is here.
    };

    bool is_chunked(std::size_t i) const { return arguments_[i].kind == argument_kind::chunked; }
    bool is_output(std::size_t i) const {
        const parameter_slot& s = k_.slots[i];
        const origin_set origin = k_.code->origin_of(i);
        const pointer_flow& flow = k_.code->flow;
        const auto writes_it = [&](const access& a) { return a.write && (a.origins & origin) != 0; };
        return s.may_be_written(arguments_[i]) && s.used && (s.declared == nullptr || s.declared->output) &&
               (is_image(s.kind()) || origin == 0 || (flow.untraced & origin) != 0 ||
                std::ranges::any_of(flow.accesses, writes_it));
    }
    bool may_write_buffer(std::size_t i) const { return k_.slots[i].memory != nullptr && is_output(i); }
    char* host(std::size_t i) const { return static_cast<char*>(const_cast<void*>(arguments_[i].data)); }
    std::uint64_t host_bytes(std::size_t i) const { return arguments_[i].number * arguments_[i].type->size; }

    [[noreturn]] void refuse(std::string_view reason) const {
        throw limit_error{k_.subject(), job_.where, {"cannot take chunked data, because ", reason}};
    }

    void require_streamable() const {
        if (!k_.rewritable()) refuse(k_.sealed_because);
        if (job_.items.is_whole()) refuse("its range is .whole()");
        if (job_.items.first()[outer_] != 0)
            refuse("its range has an offset; pass that part of the host data instead");
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            if (!is_chunked(i)) continue;
            const std::string& name = k_.slots[i].name;
            if (k_.code->origin_of(i) == 0 || (k_.code->flow.untraced & k_.code->origin_of(i)) != 0)
                refuse(join({"not every use of '", name, "' can be checked against its piece"}));
            if (arguments_[i].halo != 0 && is_output(i))
                refuse(join({"'", name, "' has a halo and the kernel writes it"}));
            for (std::size_t j = 0; j < arguments_.size(); ++j) {
                const bool overlap = j != i && is_chunked(j) && is_output(j) &&
                                     std::less{}(host(i), host(j) + host_bytes(j)) &&
                                     std::less{}(host(j), host(i) + host_bytes(i));
                if (overlap && (host(i) != host(j) || host_bytes(i) != host_bytes(j) ||
                                arguments_[i].halo != 0 || is_output(i)))
                    refuse(join({"'", name, "' overlaps the output '", k_.slots[j].name, "'"}));
            }
        }
    }

    void hire_workers() {
        if (std::exchange(k_.stream_queue, job_.queue).lock() != job_.queue) k_.stream_workers.clear();
        devices_ = {job_.queue};
        if (job_.control != nullptr)
            devices_.insert(devices_.end(), job_.control->also_on.begin(), job_.control->also_on.end());
        // Two queues must not write one buffer at once, and two devices cannot.
        bool shared_output = false, simulating = false;
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            shared_output |= may_write_buffer(i);
            if (devices_.size() > 1 && (may_write_buffer(i) || is_image(k_.slots[i].kind()) ||
                                        k_.slots[i].kind() == binding::sampler))
                refuse(
                    join({"on several devices each argument is a value, a chunked range or a buffer that is "
                          "only read, and '",
                          k_.slots[i].name, "' is not"}));
        }
        for (std::size_t d = 0; d < devices_.size(); ++d) {
            queue_state& q = *devices_[d];
            const bool simulated = !q.device().quirks.is_thread_safe;
            const char* const left_out = q.context->health->lost ? "it was lost earlier"
                                         : simulated && std::exchange(simulating, true)
                                             ? "Oclgrind cannot run on two threads"
                                             : nullptr;
            lanes_.push_back(left_out != nullptr                                    ? 0
                             : shared_output || q.device().type != device_type::gpu ? 1
                                                                                    : 3);
            if (left_out != nullptr)
                k_.notes.push_back(join({q.device().name, " was left out, because ", left_out}));
            auto kept = k_.stream_workers.begin();
            for (std::size_t lane = 0; lane < lanes_.back(); ++lane, ++kept) {
                kept = std::find_if(kept, k_.stream_workers.end(), [&](const auto& w) {
                    return w->home->context == q.context &&
                           std::none_of(workers_.begin(), workers_.end(),
                                        [&](const worker& busy) { return busy.kernel == w.get(); });
                });
                if (kept == k_.stream_workers.end()) {
                    auto own = std::make_shared<queue_state>(q.context, nullptr, q.options, job_.where);
                    if (q.context == job_.q().context) own->profile = job_.q().profile;
                    auto program = q.context == job_.q().context
                                       ? k_.program
                                       : program_builder::build(*own, *k_.program->recipe, job_.where);
                    kept = k_.stream_workers.insert(
                        kept, kernel_maker::from_program(own, program, k_.name, k_.declared, job_.where));
                }
                workers_.push_back({kept->get(), d, {}, {arguments_.begin(), arguments_.end()}, {}});
            }
        }
        std::erase_if(k_.stream_workers, [&](const auto& w) {
            return std::none_of(workers_.begin(), workers_.end(),
                                [&](const worker& busy) { return busy.kernel == w.get(); });
        });
        k_.pieces.assign(devices_.size(), 0);
    }

    /// A row is the least that a piece can have: one step of the outermost dimension, or one group's worth.
    void share_out() {
        const launch_plan& plan = plan_launch(job_);
        const extent& local = k_.last.local = plan.group.local;
        if (local[0] == 0) refuse("it has no stated group size");
        row_items_ = k_.kind == kernel_kind::independent ? 1 : local[outer_];
        rows_ = job_.items.size()[outer_] / row_items_;
        items_ = plan.group.free ? job_.items : job_.items.local(local[0], local[1], local[2]);
        std::uint64_t row_bytes = 0, halo_bytes = 0, widest = 1, widest_halo = 0;
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            if (!is_chunked(i)) continue;
            if (arguments_[i].number % rows_ != 0 || arguments_[i].number == 0)
                throw size_error{k_.subject(),
                                 job_.where,
                                 {"is passed ", arguments_[i].number, " chunked elements for '",
                                  k_.slots[i].name, "', which do not share out equally among its ", rows_,
                                  row_items_ > 1 ? " groups"
                                  : outer_ > 0   ? " rows"
                                                 : " work-items"}};
            row_bytes += share_bytes(i), halo_bytes += 2 * halo(i);
            widest = std::max(widest, share_bytes(i)), widest_halo = std::max(widest_halo, 2 * halo(i));
        }
        dealer_.emplace(rows_, job_.budget());
        for (std::size_t d = 0; d < devices_.size(); ++d) {
            const memory_report memory = report_memory(*devices_[d]->context);
            const std::uint64_t free =
                (memory.device_bytes -
                 std::min(memory.live_bytes + (d > 0 ? mirrored_bytes() : 0), memory.device_bytes)) /
                workers_on(*devices_[d]->context);
            const auto rows_within = [](std::uint64_t room, std::uint64_t fixed, std::uint64_t each) {
                return (room - std::min(room, fixed)) / each;
            };
            const std::uint64_t fit =
                std::min(rows_within(free, halo_bytes, row_bytes),
                         rows_within(allocator::limit(*devices_[d]), widest_halo, widest));
            if (fit == 0)
                refuse(join({"its least piece needs ", bytes_text(row_bytes + halo_bytes),
                             ", which does not fit on ", devices_[d]->device().name}));
            const std::uint64_t most = std::max<std::uint64_t>(
                std::min({fit / 2, (std::uint64_t{64} << 20) / widest, divide_up(rows_, 4)}), 1);
            const std::uint64_t busy = devices_[d]->device().limits.compute_units *
                                       (devices_[d]->device().type == device_type::gpu ? 2048 : 16);
            most_rows_.push_back(most);
            dealer_->add_device(
                std::clamp<std::uint64_t>(std::min(busy / (volume(job_.items.size()) / rows_), rows_ / 32), 1,
                                          most),
                most, lanes_[d]);
        }
    }

    std::uint64_t share_bytes(std::size_t i) const { return host_bytes(i) / rows_; }
    /// A halo counts shares of single work-items, or of single rows of them.
    std::uint64_t halo(std::size_t i) const {
        const std::uint64_t unit =
            divide_up(arguments_[i].number, job_.items.size()[outer_]) * arguments_[i].type->size;
        return std::min(saturating_product(arguments_[i].halo, unit), host_bytes(i));
    }
    std::uint64_t mirrored_bytes() const {
        std::uint64_t bytes = 0;
        for (const parameter_slot& s : k_.slots) bytes += s.memory != nullptr ? s.bytes : 0;
        return bytes;
    }
    std::uint64_t workers_on(const context_state& c) const {
        const auto count = std::count_if(workers_.begin(), workers_.end(), [&](const worker& w) {
            return w.kernel->home->context.get() == &c;
        });
        return std::max<std::uint64_t>(static_cast<std::uint64_t>(count), 1);
    }

    void prepare_workers() {
        for (worker& w : workers_) {
            const queue_ptr& q = w.kernel->home;
            w.memory.resize(arguments_.size());
            for (std::size_t i = 0; i < arguments_.size(); ++i) {
                const bool mirror = k_.slots[i].memory != nullptr && q->context != job_.q().context;
                if (!is_chunked(i) && !mirror) continue;
                if (mirror) w.arguments[i].data = &w.memory[i];
                if (mirror && &w != workers_.data() && (&w - 1)->device == w.device) {
                    w.memory[i] = (&w - 1)->memory[i];
                    continue;
                }
                const auto bytes = static_cast<std::size_t>(
                    mirror ? k_.slots[i].bytes
                           : std::min(most_rows_[w.device] * share_bytes(i) + 2 * halo(i), host_bytes(i)));
                w.memory[i] = new_span(q, "a piece of chunked data", bytes, 1, job_.where);
                if (!mirror) continue;
                std::vector<char> contents(bytes);
                transfer_now(*static_cast<const memory_span*>(arguments_[i].data), contents.data(), false,
                             job_.where);
                transfer_now(w.memory[i], contents.data(), true, job_.where);
            }
        }
        at_work_ = workers_.size();
    }

    /// The caller's thread: it alone runs the user's callbacks.
    void supervise() {
        progress_reporter reporter{
            job_.control, static_cast<double>(volume(job_.items.size())) * static_cast<double>(job_.steps)};
        std::unique_lock lock{mutex_};
        for (std::uint64_t reported = 0; at_work_ > 0 || (reported != rows_done_ && !failure_);) {
            if (reported == rows_done_) changed_.wait_for(lock, seconds{job_.budget() / 2});
            const bool advanced = std::exchange(reported, rows_done_) != rows_done_;
            const double fraction = static_cast<double>(reported) / static_cast<double>(rows_);
            lock.unlock();
            try {
                if (advanced) reporter.report(fraction);
                if (const char* reason = fraction < 1 ? reason_to_stop(job_.control) : nullptr)
                    throw_cancelled(k_.subject(), job_.where, reason, fraction);
                lock.lock();
            } catch (...) {
                lock.lock();
                return give_up();
            }
        }
    }

    /// The caller holds the lock, inside a handler.
    void give_up() {
        if (!failure_) failure_ = std::current_exception();
        stopping_ = true;
        changed_.notify_all();
    }

    void work(worker& w) {
        std::unique_lock lock{mutex_};
        for (;;) {
            // A piece that is out may yet come back from a lost device.
            changed_.wait(lock, [&] { return stopping_ || dealer_->remaining() > 0 || rows_done_ == rows_; });
            const piece p = stopping_ ? piece{} : dealer_->take(w.device);
            if (p.rows == 0) break;
            lock.unlock();
            try {
                const double start = now();
                run_piece(w, p);
                lock.lock();
                dealer_->finished(w.device, p, now() - start);
                tally(w, p);
            } catch (...) {
                lock.lock();
                const device_health& health = *w.kernel->home->context->health;
                const bool others = std::any_of(workers_.begin(), workers_.end(), [](const worker& o) {
                    return !o.kernel->home->context->health->lost;
                });
                if (!health.lost || !others) give_up();
                dealer_->abandoned(w.device, p);
                k_.notes.push_back(join({w.kernel->home->device().name, health.lost ? " was lost" : " failed",
                                         "; its unfinished piece went to the other devices"}));
                break;
            }
        }
        --at_work_;
        changed_.notify_all();
    }

    void tally(const worker& w, const piece& p) {
        const launch_record& r = w.kernel->last;
        k_.last.slices += r.slices, k_.last.checked_slices += r.checked_slices, k_.last.seconds += r.seconds;
        k_.last.longest = std::max(k_.last.longest, r.longest);
        ++k_.pieces[w.device];
        rows_done_ += p.rows;
        changed_.notify_all();
    }

    void run_piece(worker& w, const piece& p) {
        struct flag {
            const std::atomic<bool>* value;
            bool stop_requested() const { return *value; }
        };
        launch_control control;
        control.stop = flag{&stopping_};
        control.slice = seconds{job_.budget()};
        launch_job job{*w.kernel, w.kernel->home, &control, items_, job_.where};
        job.part.first[outer_] = static_cast<std::size_t>(p.first * row_items_);
        job.part.size[outer_] = static_cast<std::size_t>(p.rows * row_items_);
        binder::bind(job, w.arguments);
        job.shifted = true;
        job.k.scale.counts[0] = static_cast<double>(volume(job.part.size)), job.k.scale_changed = true;
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            if (!is_chunked(i)) continue;
            const std::uint64_t own = p.first * share_bytes(i), first = own - std::min(own, halo(i));
            const auto bytes = static_cast<std::size_t>(
                std::min(own + p.rows * share_bytes(i) + halo(i), host_bytes(i)) - first);
            parameter_slot& s = job.k.slots[i];
            s.memory = w.memory[i].memory.get();
            store(s, s.memory->native());
            s.identity = s.memory->memory.id;
            s.start = static_cast<std::int64_t>(first), s.shift = -s.start, s.bytes = bytes;
            if (s.used) transfer_now(part_of(w.memory[i], 0, bytes), host(i) + first, true, job_.where);
        }
        run_launch(job);
        // A piece may have to be run again elsewhere, so then the host's data changes only once all of it is
        // here.
        std::vector<std::vector<char>>& results = w.results;
        results.resize(arguments_.size());
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            if (!is_chunked(i) || !is_output(i)) continue;
            const auto bytes = static_cast<std::size_t>(p.rows * share_bytes(i));
            if (devices_.size() > 1) results[i].resize(bytes);
            transfer_now(part_of(w.memory[i], 0, bytes),
                         devices_.size() > 1 ? results[i].data() : host(i) + p.first * share_bytes(i), false,
                         job_.where);
        }
        for (std::size_t i = 0; i < results.size(); ++i)
            if (!results[i].empty())
                std::memcpy(host(i) + p.first * share_bytes(i), results[i].data(), results[i].size());
    }

    launch_job& job_;
    kernel_state& k_;
    std::span<const argument> arguments_;
    std::size_t outer_;
    range items_{0};
    std::uint64_t rows_ = 1, row_items_ = 1;
    std::vector<queue_ptr> devices_;
    std::vector<std::size_t> lanes_;
    std::vector<std::uint64_t> most_rows_;
    std::vector<worker> workers_;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::optional<piece_dealer> dealer_;
    std::uint64_t rows_done_ = 0;
    std::size_t at_work_ = 0;
    std::atomic<bool> stopping_{false};
    std::exception_ptr failure_;
};

}  // namespace clsafe::detail
