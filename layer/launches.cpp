// Launches. Each is offered to the core, which runs its own variant of the kernel with the program's
// arguments. One that the core does not take goes to the driver as it is, and is counted for the summary.
//
// When the core refuses a launch, the driver has the last word, so that no program stops working under the
// layer. A launch that both refuse is reported in the core's words.
#include "accesses.hpp"
#include "hooks.hpp"

namespace clsafe::layer {
namespace {

bool is_followed_memory(cl_mem memory) { return memories.find(memory) != nullptr; }

/// One call of `clEnqueueNDRangeKernel`.
class launch_call {
public:
    launch_call(cl_command_queue queue, cl_kernel kernel, detail::raw_launch& request, cl_event* event)
        : queue_{queues.borrow(queue)}, kernel_{kernels.borrow(kernel)}, request_{request}, event_{event} {}

    /// Nothing if the launch is left to the driver. Otherwise the status for the program.
    std::optional<cl_int> protect() {
        if (!can_be_offered()) return std::nullopt;
        request_.kernel = kernel_->name;
        request_.arguments = kernel_->arguments;
        request_.wants_events = event_ != nullptr;
        request_.settles_queue = may_hold_launches();
        request_.before_waiting = flush_all_queues;
        request_.is_memory = is_followed_memory;
        launch_turn turn{*queue_};
        detail::foreign_source* const code = kernel_->source_for(queue_->device);
        if (code == nullptr) {
            leave(kernel_->program->why_no_source);
            return std::nullopt;
        }
        request_.host_waits = waiting_in(queue_->context);
        bool has_run = false;
        try {
            detail::raw_outcome outcome = core::launch_raw(queue_->open(request_.where), *code, request_);
            has_run = outcome.launched;
            if (has_run) {
                turn.note_outcome(outcome.is_held);
                return hand_over(outcome);
            }
            reason_ = std::move(outcome.unprotected);
            return std::nullopt;
        } catch (const std::exception& refusal) {
            if (has_run) return CL_OUT_OF_HOST_MEMORY;
            return judge(refusal);
        }
    }

    /// Notes what the driver made of a launch that was left to it. False if it failed for a reason not yet
    /// named.
    CLSAFE_OUT_OF_LINE bool account(cl_int status) {
        if (status != CL_SUCCESS) {
            if (refusal_) report_faults_of([&] { std::rethrow_exception(refusal_); });
            return refusal_ != nullptr;
        }
        if (!reason_.empty())
            count_unprotected_launch(kernel_ != nullptr ? kernel_->name : "a kernel", reason_);
        if (queue_ == nullptr || kernel_ == nullptr || is_in_callback()) return true;
        const std::lock_guard lock{queue_->mutex};
        try {
            core::note_plain_launch(queue_->open(request_.where), kernel_->name, request_.where);
        } catch (const error&) {
            // The core cannot work on this queue, and so will not diagnose it either.
        }
        return true;
    }

    /// The launch goes to the driver for this reason.
    CLSAFE_OUT_OF_LINE bool leave(std::string_view reason) {
        reason_ = reason;
        return false;
    }

private:
    bool can_be_offered() {
        if (queue_ == nullptr || kernel_ == nullptr)
            return leave("its queue or kernel was made by a call that clsafe does not know");
        if (!kernel_->program) return leave("it has no source");
        if (kernel_->program->context != queue_->context) return leave("its queue is of another context");
        if (is_in_callback()) return leave("it was launched from a callback");
        const auto has = [&](kernel_record::setting wanted) {
            return std::find(kernel_->settings.begin(), kernel_->settings.end(), wanted) !=
                   kernel_->settings.end();
        };
        if (kernel_->has_execution_info || has(kernel_record::setting::svm_pointer)) {
            expect_hidden_waits();  // Such a kernel can wait for a value that the host writes.
            return leave("it uses shared virtual memory");
        }
        return !has(kernel_record::setting::none) || leave_incomplete();
    }

    /// Unless an extension has set the argument, the driver will refuse the launch.
    CLSAFE_OUT_OF_LINE bool leave_incomplete() {
        const auto& settings = kernel_->settings;
        const auto index =
            std::find(settings.begin(), settings.end(), kernel_record::setting::none) - settings.begin();
        refusal_ = std::make_exception_ptr(
            signature_error{detail::join({"kernel '", kernel_->name, "'"}),
                            request_.where,
                            {"is launched, but its argument with index ", index, " was never set"}});
        return leave("an argument was set by a call that clsafe does not know");
    }

    /// Called while `refusal` is being handled.
    CLSAFE_OUT_OF_LINE std::optional<cl_int> judge(const std::exception& refusal) {
        const std::string_view text = refusal.what();
        leave(detail::join({"clsafe could not run it (", text.substr(0, text.find('\n')), ")"}));
        const auto* const known = dynamic_cast<const error*>(&refusal);
        if (known == nullptr) return std::nullopt;
        // Some drivers abort if they are asked for too much local memory.
        if (exceeds_local_memory()) {
            report(*known);
            return CL_OUT_OF_RESOURCES;
        }
        // A driver may well accept a wrong argument.
        const bool is_certain = dynamic_cast<const limit_error*>(known) == nullptr &&
                                dynamic_cast<const device_error*>(known) == nullptr;
        refusal_ = std::current_exception();
        if (!is_certain) return std::nullopt;
        const cl_int verdict = report(*known);
        refusal_ = nullptr;
        leave("of a fault that was reported");
        return verdict != CL_SUCCESS ? std::optional{verdict} : std::nullopt;
    }

    bool exceeds_local_memory() const {
        std::uint64_t bytes = 0;
        for (const detail::raw_argument& argument : kernel_->arguments)
            if (argument.data == nullptr) bytes = detail::saturating_sum(bytes, argument.size);
        const auto limit = ask<cl_ulong>(clGetDeviceInfo, queue_->device, cl_uint{CL_DEVICE_LOCAL_MEM_SIZE});
        return limit != 0 && bytes > limit;
    }

    cl_int hand_over(const detail::raw_outcome& outcome) {
        watch_for_exit();
        count_protected_launch(!outcome.wait_forgone);
        for (const std::string& part : outcome.uninspected) note_uninspected(kernel_->name, part);
        if (!outcome.accesses.empty()) note_accesses(kernel_->name, outcome.accesses);
        if (!outcome.unpausable.empty()) note_unpausable(kernel_->name, outcome.unpausable);
        const cl_int verdict =
            outcome.fault ? report_faults_of([&] { std::rethrow_exception(outcome.fault); }) : CL_SUCCESS;
        queue_->latest_launch = outcome.last;
        if (verdict != CL_SUCCESS || event_ == nullptr) {
            detail::release_if_set(outcome.first);
            detail::release_if_set(outcome.last);
            return verdict;
        }
        *event_ = outcome.last;
        if (outcome.first == nullptr) return CL_SUCCESS;
        auto record = std::make_shared<event_record>();
        record->first_slice = outcome.first;
        events.add(outcome.last, std::move(record));
        return CL_SUCCESS;
    }

    queue_record* queue_;
    kernel_record* kernel_;
    detail::raw_launch& request_;
    cl_event* event_;
    std::string reason_;          ///< Why it is left to the driver. Empty if there is nothing to protect.
    std::exception_ptr refusal_;  ///< To be reported if the driver refuses it too.
};

/// `plain()` makes the program's own call.
template <class Plain>
cl_int run_launch(cl_command_queue queue, cl_kernel kernel, detail::raw_launch& request, cl_uint wait_count,
                  const cl_event* wait_list, cl_event* event, const caller& from, Plain plain) {
    if ((wait_count == 0) != (wait_list == nullptr)) return plain();
    request.wait_list = {wait_list, wait_count};
    request.where = from.site();
    launch_call launch{queue, kernel, request, event};
    if (const std::optional<cl_int> status = launch.protect()) return *status;
    queue_call call{queue, "a launch", from, false};
    const cl_int status = plain();
    call.leave_queue();
    return launch.account(status) ? status : call.end(status);
}

cl_int CL_API_CALL enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                 const size_t* offset, const size_t* global, const size_t* local,
                                 cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
    const caller from;
    detail::raw_launch request;
    request.dimensions = dimensions;
    request.offset = offset;
    request.global = global;
    request.local = local;
    return run_launch(queue, kernel, request, wait_count, wait_list, event, from, [&] {
        return next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, wait_count,
                                           wait_list, event);
    });
}

/// A task is a range of one work-item.
cl_int CL_API_CALL enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                                const cl_event* wait_list, cl_event* event) {
    const caller from;
    const std::size_t one = 1;
    detail::raw_launch request;
    request.dimensions = 1;
    request.global = request.local = &one;
    return run_launch(queue, kernel, request, wait_count, wait_list, event, from,
                      [&] { return next.clEnqueueTask(queue, kernel, wait_count, wait_list, event); });
}

}  // namespace

void hook_launches(cl_icd_dispatch& table) {
    table.clEnqueueNDRangeKernel = enqueue_range;
    table.clEnqueueTask = enqueue_task;
}

}  // namespace clsafe::layer
