// Runs a bound launch: fast if earlier launches vouch for it, otherwise in timed and checked slices.
#pragma once

#include "copy_claim.hpp"
#include "enqueue.hpp"
#include "fault.hpp"
#include "watch.hpp"

namespace clsafe::detail {

class launch_runner {
public:
    explicit launch_runner(launch_job& job) : job_{job}, k_{job.k}, q_{job.q()} {}

    void run() {
        mode_ = job_.streamed             ? bounds::always
                : job_.control != nullptr ? job_.control->bounds_mode.value_or(q_.options.bounds_mode)
                                          : q_.options.bounds_mode;
        check_ = mode_ != bounds::off && k_.rewritable() && !k_.code->flow.accesses.empty() &&
                 (mode_ == bounds::always ||
                  k_.checks.needs_check(k_.fields, std::exchange(k_.fields_changed, false)));
        if (std::exchange(k_.scale_changed, false)) k_.predicted = k_.times.predict(k_.scale);
        if (job_.route != nullptr && is_vouched_for()) {
            local_ = k_.last.local = k_.route_local;
            if (run_fast(job_.route, true)) return;
        }
        // Each round that fails has changed the kernel's limits or dropped a variant, and has run nothing.
        do plan_launch(job_);
        while (!attempt());
    }

private:
    bool attempt() {
        k_.last = {};
        group_tuner* const tuner = plan().group.free ? tuner_for(k_, job_.items) : nullptr;
        local_ = k_.last.local = tuner != nullptr ? tuner->best() : plan().group.local;
        bool too_wide = false;
        for (std::size_t d = 0; d < 3; ++d) {
            too_wide |=
                job_.part.size[d] > fewest_groups && job_.part.size[d] > most_items(q_.device(), local_[d]);
            far_ids_ |= job_.items.first()[d] + job_.items.size()[d] > most_ids;
        }
        if ((far_ids_ && !k_.rewritable()) || (too_wide && !can_slice()))
            throw limit_error{k_.subject(),
                              job_.where,
                              {"is launched over ", extent_text(job_.items.size(), job_.items.dimensions()),
                               ", with ids or group counts beyond what drivers number correctly, and cannot "
                               "be sliced because ",
                               why_whole(), "; launch it in parts"}};
        // Checked times can be compared only where every launch is checked.
        const bool comparable =
            mode_ == bounds::always ? is_known_short() && !is_doubted() && !job_.streamed : is_vouched_for();
        if (comparable && !too_wide && tuner != nullptr && tuner->wants_trial(k_.predicted.seconds))
            return run_trial(*tuner);
        if (!is_vouched_for() || too_wide) return run_careful();
        const bool tuned = !plan().group.free || k_.predicted.seconds < group_tuner::worth_tuning ||
                           (tuner != nullptr && tuner->settled());
        // A sealed kernel's views are replaced for each launch, so its slots do not keep what was passed.
        return run_fast(compiled_for(job_.part, false), tuned && (k_.rewritable() || !job_.shifted));
    }

    const launch_plan& plan() const { return *k_.plan; }

    bool is_known_short() const {
        return k_.predicted.known() && k_.predicted.seconds <= job_.budget() &&
               (job_.control == nullptr || !job_.control->on_progress);
    }
    bool is_vouched_for() const { return is_known_short() && !check_ && mode_ != bounds::always; }
    /// Whether new contents of a buffer may have changed the cost.
    bool is_doubted() const { return check_ && k_.has_loops && k_.code->flow.steering != 0; }
    bool can_slice() const {
        return !job_.items.is_whole() &&
               (k_.rewritable() ? local_[0] != 0 : job_.control != nullptr && job_.control->splittable);
    }
    std::string why_whole() const {
        return !k_.rewritable()        ? k_.sealed_because
               : job_.items.is_whole() ? "of .whole()"
                                       : "it has no stated group size";
    }

    /// The kernel to run a part with. Null if the launch must be planned again.
    compiled_kernel* compiled_for(const box& part, bool checked) {
        const bool as_written = same(part.size, job_.items.size()) && !job_.shifted && plan().moved == 0 &&
                                !plan().group.recompile && !far_ids_ &&
                                (local_[0] == 0 || divides(local_, part.size));
        if (!k_.rewritable() || (as_written && !checked)) return &k_.compiled.front();
        variant form{checked,
                     plan().moved,
                     plan().group.recompile ? local_ : extent{},
                     local_[2] > 1 ? 3U : std::max(job_.items.dimensions(), local_[1] > 1 ? 2U : 1U),
                     checked ? indexable_arguments(k_) : 0,
                     job_.shifted};
        form.copy = k_.copy;
        compiled_kernel* c = &k_.variant_for(form, q_, job_.where);
        if (c->native && volume(local_) > c->group_limit && form.required[0] == 0 &&
            k_.limits.required[0] == 0) {
            if (plan().group.free && k_.last.slices == 0) return lower_limit(c->group_limit), nullptr;
            form.required = local_;
            c = &k_.variant_for(form, q_, job_.where);
        }
        if (c->native) return c;
        if (checked) {
            if (job_.streamed)
                throw limit_error{
                    k_.subject(),
                    job_.where,
                    {"cannot take chunked data: its checked variant is needed, and ", c->why_not}};
            k_.last.unchecked_because = c->why_not.c_str();
            return compiled_for(part, false);
        }
        if (plan().moved != 0) refuse_constants(job_, "with them moved " + c->why_not);
        if (plan().group.recompile)
            refuse_group(k_, plan().request, {local_, false, false, group_refusal::above_kernel}, job_.where);
        if (k_.last.slices > 0 || job_.shifted)
            throw limit_error{
                k_.subject(), job_.where, {"needs a variant for its slices or views, and ", c->why_not}};
        k_.sealed_because = "its variant is unusable: " + c->why_not;
        k_.kind = kernel_kind::sealed;
        check_ = false;
        return nullptr;
    }

    void lower_limit(std::size_t limit) {
        k_.limits.kernel = limit;
        k_.plan.reset();
        k_.tuners.clear();
    }

    /// The driver did not take a launch. Returns if something was changed that may help.
    void adapt_to_refusal(cl_int status, compiled_kernel& c) {
        q_.confirm_alive(status, k_.subject(), job_.where, now());
        if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE && k_.last.slices == 0 &&
            !std::exchange(pool_emptied_, true)) {
            const std::lock_guard lock{q_.context->mutex};
            return q_.context->trim_pool(0);
        }
        const bool resources = status == CL_OUT_OF_RESOURCES || status == CL_INVALID_WORK_GROUP_SIZE ||
                               status == CL_INVALID_WORK_ITEM_SIZE;
        if (!resources || k_.last.slices > 0) q_.fail(status, k_.subject(), job_.where, now());
        if (plan().group.free && volume(local_) > 16)
            return lower_limit(static_cast<std::size_t>(volume(local_)) / 2);
        if (c.form.checked && ++refusals_ > 1) {
            c.native.reset();
            c.why_not = "the driver refuses to launch it, with " + status_text(status);
        }
        if (c.form.checked) return;
        if (plan().group.recompile)
            refuse_group(k_, plan().request, {local_, false, false, group_refusal::above_kernel}, job_.where);
        throw limit_error{k_.subject(),
                          job_.where,
                          {"was refused by the driver with ", status_text(status), " in groups of ",
                           extent_text(local_, job_.items.dimensions()), " with ",
                           plan().request.local_fixed + plan().request.local_per_item * volume(local_),
                           " bytes of __local memory", q_.context->health->take_driver_message(),
                           ". It needs more registers, private or __local memory than the device has; use "
                           "smaller groups or arrays"}};
    }

    bool run_fast(compiled_kernel* c, bool as_route) {
        if (c == nullptr) return false;
        q_.make_room(k_.predicted.seconds, job_.where);
        const double start = q_.observed() ? now() : 0;
        cl_event event = nullptr;
        const cl_int status =
            enqueue_part(job_, *c, job_.part, local_, false, q_.observed() ? &event : nullptr);
        if (status != CL_SUCCESS) return q_.context->own(event), adapt_to_refusal(status, *c), false;
        k_.last.slices = 1;
        if (as_route) k_.route = c, k_.route_local = local_;
        if (q_.observed()) q_.watch({q_.context->own(event), {k_.name, job_.where, true}, start, {}, 0});
        return true;
    }

    /// One whole launch, with a shape that is on trial.
    bool run_trial(group_tuner& tuner) {
        local_ = k_.last.local = tuner.trial();
        cell_ = {1, 1, 1};
        k_.last.careful = mode_ == bounds::always;
        q_.finish(k_.subject(), job_.where);
        const double start = now();
        const std::optional<double> time = run_slice({{{}, job_.part.size}, 0, job_.steps, check_}, false);
        if (k_.last.careful) k_.last.seconds = time.value_or(0);
        if (time) tuner.record(*time, now() - start);
        return time.has_value();
    }

    slice_rules make_rules() {
        // On a CPU one group of a heavy kernel may be too long, and a masked kernel can run less than that.
        fine_ = k_.limits.cpu && plan().group.free && can_slice();
        cell_ = local_[0] == 0 || fine_ ? extent{1, 1, 1} : local_;
        slice_rules rules;
        rules.cells = groups_covering(job_.part.size, cell_);
        rules.steps = job_.steps;
        rules.budget = job_.budget();
        rules.least = k_.limits.compute_units;
        rules.wave =
            rules.least * (k_.limits.cpu ? 1 : std::clamp<std::uint64_t>(2048 / volume(cell_), 1, 32));
        if (local_[0] == 0 && !k_.limits.cpu) rules.least *= 256, rules.wave *= 64;
        rules.round_to = rules.wave * (fine_ ? volume(local_) : 1);
        rules.hides_latency = !k_.limits.cpu;
        rules.may_have_cliff = k_.has_loops;
        rules.known_peak = k_.predicted.peak * static_cast<double>(volume(cell_));
        rules.check_for = !check_ ? 0 : mode_ == bounds::always ? 1e300 : 0.1;
        for (std::size_t d = 0; d < 3; ++d)
            rules.largest[d] = fine_ ? most_ids - 16384 : most_items(q_.device(), local_[d]) / cell_[d];
        if (!k_.has_loops) rules.least = 4 * rules.wave * (fine_ ? volume(local_) : 1);
        if (!fine_ && k_.code != nullptr && k_.code->flow.may_spin)
            rules.least = std::max<std::uint64_t>(rules.least, 32 * k_.limits.compute_units);
        rules.doubted = is_doubted();
        if (!can_slice() || (k_.predicted.known() && !rules.doubted &&
                             k_.predicted.seconds * (check_ ? 2 : 1) <= job_.budget() && job_.steps == 1))
            rules.least = volume(rules.cells);
        if (job_.items.is_whole()) rules.known_peak = 1e-300;  // Nor are its steps split.
        return rules;
    }

    bool run_careful() {
        const slice_rules rules = make_rules();
        slice_schedule schedule{rules};
        const double work = static_cast<double>(volume(job_.part.size)) * static_cast<double>(job_.steps);
        progress_reporter reporter{job_.control, work};
        k_.last.careful = true;
        q_.finish(k_.subject(), job_.where);
        while (!schedule.done()) {
            if (const char* reason = reason_to_stop(job_.control))
                throw_cancelled(k_.subject(), job_.where, reason, schedule.fraction());
            if (fine_) shrink_group(schedule.cells_in_budget());
            const slice s = schedule.next();
            const std::optional<double> time =
                run_slice(s, volume(s.cells.size) <= rules.least && s.steps == 1);
            if (!time) return false;
            schedule.record(s, *time);
            reporter.report(schedule.done() ? 1 : schedule.fraction());
        }
        if (check_) k_.checks.passed();
        k_.last.seconds = schedule.seconds();
        k_.times.record(k_.scale, schedule.seconds(), schedule.peak() / static_cast<double>(volume(cell_)),
                        rules.budget);
        k_.predicted = k_.times.predict(k_.scale);
        return true;
    }

    /// Gives each core of a CPU a few groups in a slice. A new size costs a compile, so the steps are wide.
    void shrink_group(double items_in_slice) {
        while (volume(local_) > 1 &&
               static_cast<double>(volume(local_) * k_.limits.compute_units) > items_in_slice)
            local_ = k_.last.local = padded_shape(
                job_.items.size(), k_.limits,
                std::max<std::size_t>(std::bit_floor(static_cast<std::size_t>(volume(local_))) / 16, 1),
                4096);
    }

    /// Returns the slice's seconds on the device, or nothing if the launch must be planned again.
    std::optional<double> run_slice(const slice& s, bool smallest) {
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
        const copy_claim claim{k_};
        compiled_kernel* const c = compiled_for(part, s.checked);
        if (c == nullptr) return std::nullopt;
        double start = now();
        cl_event raw = nullptr;
        const cl_int status = enqueue_part(job_, *c, part, local_, smallest, q_.has_timer ? &raw : nullptr);
        const handle<cl_event> event = q_.context->own(raw);
        if (status != CL_SUCCESS) return adapt_to_refusal(status, *c), std::nullopt;
        // A GPU driver loads a kernel's code in the first call that launches it.
        if (!std::exchange(c->launched, true) && !q_.has_timer && !k_.limits.cpu) start = now();

        fault_record record{};
        handle<cl_mem> log =
            c->form.checked ? std::move(k_.log) : handle<cl_mem>{};  // Kept only if it is still clean.
        q_.drain(k_.subject(), job_.where, [&] {
            const cl_int waited = log ? clEnqueueReadBuffer(q_.native(), log.get(), CL_TRUE, 0, sizeof record,
                                                            record.data(), 0, nullptr, nullptr)
                                      : CL_SUCCESS;
            return waited != CL_SUCCESS ? waited
                   : raw != nullptr     ? clWaitForEvents(1, &raw)
                                        : clFinish(q_.native());
        });
        // The host's clock would also count a CPU driver's compile before a first launch.
        const double wall = now() - start;
        const device_interval interval = q_.interval_of(raw);
        const double time = interval.length < 0 ? wall : std::min(interval.length, wall);
        note_slice(start + interval.delay, time, part, c->form.checked);
        if (record[fault_log::claimed] != 0) k_.checks.failed(), throw_fault(job_, record);
        if (log) k_.log = std::move(log);
        return time;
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
    extent local_{}, cell_{};
    bounds mode_ = bounds::when_new;
    bool check_ = false, far_ids_ = false, fine_ = false, pool_emptied_ = false;
    int refusals_ = 0;
};

}  // namespace clsafe::detail
