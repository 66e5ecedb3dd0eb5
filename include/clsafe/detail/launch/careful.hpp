// Runs a launch that nothing vouches for: in slices that are timed, checked and waited for.
#pragma once

#include "adapt.hpp"
#include "copy_claim.hpp"
#include "enqueue.hpp"
#include "watch.hpp"

namespace clsafe::detail {

class careful_launch {
public:
    explicit careful_launch(launch_job& job) : job_{job}, k_{job.k}, q_{job.q()} {}

    /// False if the launch must be planned again, and nothing has run.
    bool run() {
        const slice_rules rules = make_rules();
        slice_schedule schedule{rules};
        k_.last.careful = true;
        q_.finish(k_.subject(), job_.where);
        try {
            if (!run_slices(schedule, rules)) return false;
        } catch (...) {
            // Whatever ends the launch, none of it runs on.
            for (const flight& f : flights_)
                if (!q_.context->health->is_lost()) f.queue->finish(k_.subject(), job_.where);
            throw;
        }
        if (job_.check && job_.mode == bounds::when_new) k_.checks.passed();
        k_.last.seconds = schedule.seconds();
        k_.times.record(k_.scale, schedule.seconds(), schedule.peak() / static_cast<double>(volume(cell_)),
                        rules.budget);
        k_.scale_changed = true;
        return true;
    }

    /// One whole launch, with a shape that is on trial.
    bool run_trial(group_tuner& tuner) {
        job_.local = k_.last.local = tuner.trial();
        k_.last.careful = job_.mode == bounds::always;
        q_.finish(k_.subject(), job_.where);
        const double start = now();
        if (!begin({{{}, job_.part.size}, 0, job_.steps, job_.check}, false)) return false;
        const double time = end().seconds;
        if (k_.last.careful) k_.last.seconds = time;
        tuner.record(time, now() - start);
        return true;
    }

private:
    /// A slice that has been enqueued.
    struct flight {
        slice cut;
        box part;
        queue_state* queue;
        bool checked;
        handle<cl_event> event;
        double start;
    };
    struct timed_slice {
        slice cut;
        double seconds;
    };

    slice_rules make_rules() {
        // On a CPU one group of a heavy kernel may be too long, and a masked kernel can run less than that.
        fine_ = k_.limits.cpu && job_.plan().group.free && job_.can_slice();
        cell_ = job_.local[0] == 0 || fine_ ? extent{1, 1, 1} : job_.local;
        slice_rules rules;
        rules.cells = groups_covering(job_.part.size, cell_);
        rules.steps = job_.steps;
        rules.budget = job_.budget();
        rules.least = k_.limits.compute_units;
        rules.wave =
            rules.least * (k_.limits.cpu ? 1 : std::clamp<std::uint64_t>(2048 / volume(cell_), 1, 32));
        if (job_.local[0] == 0 && !k_.limits.cpu) rules.least *= 256, rules.wave *= 64;
        rules.round_to = rules.wave * (fine_ ? volume(job_.local) : 1);
        rules.hides_latency = !k_.limits.cpu;
        rules.may_have_cliff = k_.has_loops;
        rules.known_peak = k_.predicted.peak * static_cast<double>(volume(cell_));
        rules.check_for = !job_.check ? 0 : job_.mode == bounds::always ? 1e300 : 0.1;
        for (std::size_t d = 0; d < 3; ++d)
            rules.largest[d] = fine_ ? most_ids - 16384 : most_items(q_.device(), job_.local[d]) / cell_[d];
        if (!k_.has_loops) rules.least = 4 * rules.wave * (fine_ ? volume(job_.local) : 1);
        const bool may_spin = k_.code != nullptr && k_.code->flow.may_spin;
        if (!fine_ && may_spin)
            rules.least = std::max<std::uint64_t>(rules.least, 32 * k_.limits.compute_units);
        // OpenCL does not promise that two queues may write one buffer at once, but NVIDIA's can.
        rules.may_overlap = q_.device().platform_name == "NVIDIA CUDA" && k_.rewritable() && !may_spin;
        rules.doubted = job_.is_doubted();
        if (!job_.can_slice() ||
            (k_.predicted.known() && !rules.doubted &&
             k_.predicted.seconds * (job_.check ? 2 : 1) <= job_.budget() && job_.steps == 1))
            rules.least = volume(rules.cells);
        if (job_.items.is_whole()) rules.known_peak = 1e-300;  // Nor are its steps split.
        return rules;
    }

    bool run_slices(slice_schedule& schedule, const slice_rules& rules) {
        progress_reporter reporter{
            job_.control, static_cast<double>(volume(job_.part.size)) * static_cast<double>(job_.steps)};
        while (!schedule.done()) {
            const char* const reason = reason_to_stop(job_.control);
            if (reason != nullptr && flights_.empty())
                throw_cancelled(k_.subject(), job_.where, reason, schedule.fraction());
            if (fine_) shrink_group(schedule.cells_in_budget());
            while (reason == nullptr && schedule.has_next()) {
                const slice s = schedule.next();
                if (!begin(s, volume(s.cells.size) <= rules.least && s.steps == 1)) return false;
            }
            const timed_slice ended = end();
            schedule.record(ended.cut, ended.seconds);
            reporter.report(schedule.done() ? 1 : schedule.fraction());
        }
        return true;
    }

    /// Gives each core of a CPU a few groups in a slice. A new size costs a compile, so the steps are wide.
    void shrink_group(double items_in_slice) {
        while (volume(job_.local) > 1 &&
               static_cast<double>(volume(job_.local) * k_.limits.compute_units) > items_in_slice)
            job_.local = k_.last.local = padded_shape(
                job_.items.size(), k_.limits,
                std::max<std::size_t>(std::bit_floor(static_cast<std::size_t>(volume(job_.local))) / 16, 1),
                4096);
    }

    /// A slice that overlaps another goes to the other of two queues. False if the launch must be planned
    /// again.
    bool begin(const slice& s, bool smallest) {
        box part;
        for (std::size_t d = 0; d < 3; ++d) {
            part.first[d] = job_.part.first[d] + s.cells.first[d] * cell_[d];
            part.size[d] =
                std::min(s.cells.size[d] * cell_[d], job_.part.size[d] - s.cells.first[d] * cell_[d]);
        }
        for (std::size_t i = 0; i < 2 && job_.step_slot != SIZE_MAX; ++i) {
            const std::uint64_t step =
                static_cast<std::uint64_t>(job_.first_step) + s.first_step + i * s.steps;
            store_integer(k_.slots[job_.step_slot + i], step, static_cast<std::int64_t>(step) < 0);
        }
        if (!claim_) claim_.emplace(k_);
        compiled_kernel* const c = compiled_for(job_, part, s.checked);
        if (c == nullptr) return false;
        queue_state& q = !flights_.empty() && flights_.back().queue == &q_ ? q_.twin(job_.where) : q_;
        double start = now();
        cl_event raw = nullptr;
        const cl_int status = enqueue_part(job_, q, *c, part, smallest, q.has_timer ? &raw : nullptr);
        handle<cl_event> event = q.context->own(raw);
        if (status != CL_SUCCESS) return adapt_to_refusal(job_, status, *c), false;
        // A GPU driver loads a kernel's code in the first call that launches it.
        if (!std::exchange(c->launched, true) && !q.has_timer && !k_.limits.cpu) start = now();
        flights_.push_back({s, part, &q, c->form.checked, std::move(event), start});
        // The earlier one first, so that they start in order.
        for (const flight& f : flights_)
            if (flights_.size() > 1) f.queue->check(clFlush(f.queue->native()), k_.subject(), job_.where);
        return true;
    }

    /// Waits for the oldest slice.
    timed_slice end() {
        const flight& f = flights_.front();
        queue_state& q = *f.queue;
        cl_event event = f.event.get();
        fault_record record{};
        handle<cl_mem> log =
            f.checked ? std::move(k_.log) : handle<cl_mem>{};  // Kept only if it is still clean.
        q.drain(k_.subject(), job_.where, [&] {
            const cl_int waited = log ? clEnqueueReadBuffer(q.native(), log.get(), CL_TRUE, 0, sizeof record,
                                                            record.data(), 0, nullptr, nullptr)
                                      : CL_SUCCESS;
            return waited != CL_SUCCESS ? waited
                   : event != nullptr   ? clWaitForEvents(1, &event)
                                        : clFinish(q.native());
        });
        claim_.reset();
        // The host's clock would also count a CPU driver's compile before a first launch, and the device's
        // the wait behind the slice before.
        const double start = std::max(f.start, last_end_), wall = (last_end_ = now()) - start;
        const device_interval interval = f.cut.overlaps ? device_interval{} : q.interval_of(event);
        const timed_slice ended{f.cut, interval.length < 0 ? wall : std::min(interval.length, wall)};
        note_slice(start + interval.delay, ended.seconds, f.part, f.checked);
        const box part = f.part;
        flights_.erase(flights_.begin());
        if (record[fault_log::claimed] != 0) k_.checks.failed(), throw_fault(job_, part, record);
        if (log) k_.log = std::move(log);
        return ended;
    }

    void note_slice(double start, double time, const box& part, bool checked) {
        launch_record& last = k_.last;
        last.checked_slices += checked ? 1 : 0;
        last.longest = std::max(last.longest, time);
        if (++last.slices; !q_.observed()) return;
        const std::lock_guard lock{q_.context->mutex};
        q_.account({k_.name, job_.where, true}, start, time, last.slices == 1,
                   join({checked ? "checked " : "", "slice ", last.slices, ": ",
                         extent_text(part.size, job_.items.dimensions()), " work-items"}));
    }

    launch_job& job_;
    kernel_state& k_;
    queue_state& q_;
    extent cell_{1, 1, 1};
    bool fine_ = false;
    std::optional<copy_claim> claim_;
    std::vector<flight> flights_;  ///< At most two, the oldest first.
    double last_end_ = 0;
};

}  // namespace clsafe::detail
