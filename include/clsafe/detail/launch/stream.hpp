// Runs a launch with `chunked` arguments.
//
// Each worker has a thread, on which it takes a piece of the range, uploads its rows, runs the kernel on them
// and downloads the results. The caller's thread supervises: it alone runs the user's callbacks, and no piece
// starts while they have an earlier one to hear of, so a stop takes effect within a piece. If the
// launch ends early, the error and the report say which host elements hold results.
#pragma once

#include "stream_workers.hpp"

namespace clsafe::detail {

/// The elements of an argument that belong to some rows.
inline std::vector<element_range> elements_in(const std::vector<piece>& rows, std::uint64_t elements_in_row) {
    std::vector<element_range> elements;
    elements.reserve(rows.size());
    for (const piece& run : rows)
        elements.push_back({run.first * elements_in_row, (run.first + run.rows) * elements_in_row});
    return elements;
}

class stream {
public:
    stream(kernel_state& kernel, const launch_call& call)
        : launch_{kernel.definition, kernel.arguments, call},
          record_{kernel.history.last},
          layout_{launch_, kernel.history},
          workers_{kernel, call, layout_, record_.stream.notes},
          dealer_{layout_.rows(), call.budget()} {}

    void run() {
        record_.decision = layout_.decision();
        record_.decision.waits = true;
        record_.local = record_.decision.group.local;
        record_.stream.rows = layout_.rows();
        record_.stream.pieces.assign(workers_.devices.size(), 0);
        launch_.queue().finish(launch_.kernel.subject(), launch_.call.where);
        workers_.share_out(dealer_);
        at_work_ = workers_.all.size();
        thread_team{}.run(workers_.all.size() + 1,
                          [&](std::size_t i) { i == 0 ? supervise() : work(workers_.all[i - 1]); });
        if (failure_) throw_failure();
    }

private:
    void supervise() {
        const launch_call& call = launch_.call;
        const double work = static_cast<double>(volume(call.items.size()));
        progress_reporter reporter{call.control, work * static_cast<double>(launch_.arguments.steps.count)};
        std::uint64_t reported = 0;
        std::unique_lock lock{mutex_};
        while (at_work_ > 0 || (reported != rows_done_ && !failure_)) {
            if (reported == rows_done_) changed_.wait_for(lock, seconds{call.budget() / 2});
            const bool advanced = reported != rows_done_;
            reported = rows_done_;
            const double fraction = static_cast<double>(reported) / static_cast<double>(layout_.rows());
            lock.unlock();
            try {
                if (advanced) reporter.report(fraction);
                if (const char* reason = fraction < 1 ? reason_to_stop(call.control) : nullptr)
                    throw_cancelled(launch_.kernel.subject(), call.where, reason, fraction);
                lock.lock();
            } catch (...) {
                lock.lock();
                return give_up();
            }
            rows_supervised_ = reported;
            if (advanced) changed_.notify_all();
        }
    }

    /// The caller holds the lock, inside a handler.
    void give_up() {
        if (!failure_) failure_ = std::current_exception();
        stopping_ = true;
        changed_.notify_all();
    }

    /// Whether a worker can take a piece or end. A piece that is out may yet come back from a lost device.
    bool has_next_step() const {
        if (stopping_ || rows_done_ == layout_.rows()) return true;
        const bool awaits_callbacks = launch_.call.control != nullptr && rows_supervised_ != rows_done_;
        return dealer_.remaining() > 0 && !awaits_callbacks;
    }

    void work(stream_worker& worker) {
        std::unique_lock lock{mutex_};
        for (;;) {
            changed_.wait(lock, [&] { return has_next_step(); });
            const piece rows = stopping_ ? piece{} : dealer_.take(worker.device);
            if (rows.rows == 0) break;
            lock.unlock();
            bool touches_host = false;
            try {
                const double start = now();
                run_piece(worker, rows);
                touches_host = workers_.devices.size() == 1;
                download(worker, rows);
                lock.lock();
                note_finished(worker, rows, now() - start);
            } catch (...) {
                if (!lock) lock.lock();
                if (touches_host) add_piece(damaged_, rows);
                note_failed(worker, rows);
                break;
            }
        }
        --at_work_;
        changed_.notify_all();
    }

    void note_finished(const stream_worker& worker, const piece& rows, double seconds) {
        const launch_record& part = worker.kernel->history.last;
        record_.slices += part.slices;
        record_.seconds += part.seconds;
        record_.longest = std::max(record_.longest, part.longest);
        record_.stream.last_proof = *worker.kernel->history.bounds.latest_proof();
        record_.inspected = part.inspected;
        record_.uninspected = part.uninspected;
        ++record_.stream.pieces[worker.device];
        add_piece(record_.stream.done, rows);
        rows_done_ += rows.rows;
        dealer_.finished(worker.device, rows, seconds);
        changed_.notify_all();
    }

    /// Only the loss of a device is survived, and only if another is left.
    void note_failed(const stream_worker& worker, const piece& rows) {
        if (!worker.is_lost() || std::ranges::all_of(workers_.all, &stream_worker::is_lost)) return give_up();
        dealer_.abandoned(worker.device, rows);
        record_.stream.notes.push_back(worker.kernel->home->device().name +
                                       " was lost; its unfinished piece went to the other devices");
    }

    void run_piece(stream_worker& worker, const piece& rows) {
        struct stop_flag {
            const std::atomic<bool>* value;
            bool stop_requested() const { return *value; }
        };
        launch_control control;
        control.stop = stop_flag{&stopping_};
        control.slice = seconds{launch_.call.budget()};
        // Only checks can tell that the kernel reaches past its piece.
        control.bounds_mode = bounds::always;
        control.stray_reads_mode = stray_reads::error;
        kernel_state& kernel = *worker.kernel;
        const launch_call call{kernel.home, &control, layout_.items(), launch_.call.where, worker.arguments};
        binder{kernel.definition, kernel.arguments, call}.bind_all();
        kernel.arguments.part = layout_.items_of(rows);
        kernel.arguments.launches = launch_.arguments.launches;
        for (std::size_t i = 0; i < worker.arguments.size(); ++i) {
            if (!layout_.is_chunked(i)) continue;
            const host_window window = layout_.window_of(i, rows);
            bound_argument& slot = kernel.arguments.slots[i];
            slot.store_memory(*worker.memory[i].memory);
            slot.start = static_cast<std::int64_t>(window.first);
            slot.shift = -slot.start;
            slot.bytes = window.bytes;
            if (!kernel.definition.parameters[i].used) continue;
            transfer_now(part_of(worker.memory[i], 0, window.bytes), layout_.host(i) + window.first, true,
                         call.where);
        }
        run_launch(kernel, call);
    }

    /// With several devices a piece may have to be run again elsewhere, so then the host's data changes only
    /// once all of the piece is here. An output has no halo, so its window is the piece's own rows.
    void download(stream_worker& worker, const piece& rows) const {
        const bool staged = workers_.devices.size() > 1;
        for (std::size_t i = 0; i < worker.arguments.size(); ++i) {
            if (!layout_.is_chunked(i) || !layout_.is_output(i)) continue;
            const host_window window = layout_.window_of(i, rows);
            if (staged) worker.results[i].resize(window.bytes);
            char* const target = staged ? worker.results[i].data() : layout_.host(i) + window.first;
            transfer_now(part_of(worker.memory[i], 0, window.bytes), target, false, launch_.call.where);
        }
        for (std::size_t i = 0; i < worker.results.size(); ++i) {
            const std::vector<char>& result = worker.results[i];
            if (result.empty()) continue;
            std::memcpy(layout_.host(i) + layout_.window_of(i, rows).first, result.data(), result.size());
        }
    }

    /// "[0, 500), [750, 1000)"
    std::string elements_text(const std::vector<piece>& rows, std::size_t index) const {
        std::string text;
        for (const element_range& run :
             elements_in(rows, launch_.call.arguments[index].number / layout_.rows()))
            list_item(text, join({"[", run.first, ", ", run.end, ")"}));
        return text;
    }

    [[noreturn]] void throw_failure() const {
        std::string state;
        for (std::size_t i = 0; i < launch_.call.arguments.size(); ++i) {
            if (!layout_.is_chunked(i) || !layout_.is_output(i)) continue;
            const std::string done = elements_text(record_.stream.done, i);
            state += join({"\n  Of the host's '", launch_.kernel.parameters[i].name, "', ",
                           done.empty() ? "no elements" : "elements ", done, " are done"});
            if (!damaged_.empty())
                state += join({", ", elements_text(damaged_, i), " may be partly overwritten"});
            state += ", and the rest are unchanged";
        }
        try {
            std::rethrow_exception(failure_);
        } catch (error& own) {
            own.append(state);
            throw;
        }
    }

    const bound_launch launch_;
    launch_record& record_;
    const stream_layout layout_;
    stream_workers workers_;

    std::mutex mutex_;  ///< For `record_` and the members below.
    std::condition_variable changed_;
    piece_dealer dealer_;
    std::uint64_t rows_done_ = 0;
    std::uint64_t rows_supervised_ = 0;  ///< Those that the callbacks have heard of.
    std::vector<piece> damaged_;         ///< Rows whose download failed.
    std::size_t at_work_ = 0;
    std::atomic<bool> stopping_{false};
    std::exception_ptr failure_;
};

}  // namespace clsafe::detail
