// Entry points: launches that other code makes through the C API.
#pragma once

#include "../foreign.hpp"
#include "unwatched_queues.hpp"

namespace clsafe::detail::core {

CLSAFE_API foreign_queue_ptr open_foreign_queue(cl_command_queue native, call_site where) {
    return std::make_shared<foreign_queue>(native, where);
}

CLSAFE_API void skip_last_wait_if(bool (*test)(cl_context)) { context_registry::ask_before_waiting(test); }

CLSAFE_API foreign_source_ptr make_foreign_source(const source& code, std::string_view options) {
    return std::make_shared<foreign_source>(recipe_of(code, false, options, ""));
}

CLSAFE_API void read_includes(foreign_source& code, cl_context context, cl_device_id device,
                              call_site where) {
    if (code.has_includes()) code.build_for(*open_queue(context, device, {}, where), where);
}

CLSAFE_API foreign_object_ptr read_object(const source& code, std::string_view options, cl_context context,
                                          cl_device_id device, call_site where) {
    const queue_ptr q = open_queue(context, device, {}, where);
    const program_ptr read = program_builder::read_only(*q, recipe_of(code, false, options, ""), where);
    return std::make_shared<foreign_object>(foreign_object{std::move(read->source), read->driver_options});
}

CLSAFE_API foreign_source_ptr make_linked_source(std::span<const foreign_object_ptr> objects,
                                                 std::string_view options) {
    std::vector<link_input> inputs;
    for (const foreign_object_ptr& object : objects)
        inputs.push_back(object ? link_input{object->source.get(), object->options} : link_input{});
    const merged_source merged = object_merger::merge(inputs, options);
    if (merged.obstacle.empty()) return std::make_shared<foreign_source>(detail::recipe_of(merged));
    return std::make_shared<foreign_source>(program_recipe{}, merged.obstacle);
}

CLSAFE_API void release_builds(foreign_source& code) { code.release_builds(); }

CLSAFE_API void remember_binary(foreign_source& code, std::string_view binary) {
    if (const std::optional<program_recipe> recipe = code.portable_recipe())
        binary_origins::remember(binary, *recipe);
}

CLSAFE_API foreign_source_ptr source_of_binary(std::string_view binary) {
    std::optional<program_recipe> recipe = binary_origins::find(binary);
    return recipe ? std::make_shared<foreign_source>(std::move(*recipe)) : nullptr;
}

CLSAFE_API void note_new_memory(cl_mem native) { memory_lifetimes::mark_destroyed(native); }

CLSAFE_API raw_outcome launch_raw(foreign_queue& q, foreign_source& code, const raw_launch& launch) {
    return q.launch(code, launch);
}

CLSAFE_API std::string describe_parameter(foreign_source& code, cl_context context, cl_device_id device,
                                          std::string_view kernel, std::size_t index, call_site where) {
    const queue_ptr q = open_queue(context, device, {}, where);
    const program_ptr program = code.build_for(*q, where).program;
    kernel_facts facts;
    if (program) facts = facts_of(*make_kernel(q, program, name_in_source(*program, kernel), nullptr, where));
    if (index >= facts.parameters.size()) return join({"parameter ", index + 1});
    const kernel_facts::parameter& p = facts.parameters[index];
    const std::string takes = p.kind == binding::local     ? "a size of __local memory and a null pointer"
                              : p.kind == binding::sampler ? "a cl_sampler"
                              : p.kind != binding::value
                                  ? "a cl_mem"
                                  : join({p.type ? p.type.name() : "a value", " of ", p.size, " bytes"});
    return join({"parameter ", index + 1, ", '", p.name, "', which takes ", takes});
}

CLSAFE_API void settle(foreign_queue& q) { q.queue->settle(); }

CLSAFE_API void collect_faults(foreign_queue& q, waiting how, call_site where) {
    q.collect_faults(how, where);
}

CLSAFE_API bool can_wait(foreign_queue& q, waiting how, call_site where) { return q.can_wait(how, where); }

CLSAFE_API void note_plain_launch(foreign_queue& q, std::string_view kernel, call_site where) {
    context_state& context = *q.queue->context;
    const char* const name = context.lasting_name(kernel);
    const std::lock_guard lock{context.mutex};
    q.queue->own->log.add({name, where, true});
}

CLSAFE_API void note_wait(foreign_queue& q, std::string_view what, double length, call_site where) {
    queue_state& queue = *q.queue;
    if (queue.options.trace != nullptr)
        queue.options.trace->span(0, "transfer", what, now() - length, length, where, "");
    // Otherwise the wait says nothing of some commands: a read of the fault log may have followed it.
    if (!queue.out_of_order && !has_unread_checks(queue))
        queue.finished_up_to(queue.last_serial(), what, where);
}

CLSAFE_API void explain_failure(foreign_queue& q, cl_int status, std::string_view what, double waited,
                                call_site where) {
    q.queue->fail(status, what, where, now() - waited);
}

CLSAFE_API raw_outcome launch_unwatched(unwatched_kernel& kernel, cl_command_queue native,
                                        raw_launch& launch) {
    const call_site where = launch.where;
    if (native == nullptr || kernel.native == nullptr) return {};
    const std::shared_ptr<unwatched_queue> q = unwatched_queues::get(native, where);
    cl_device_id device = q->foreign.queue->device().id;
    if (kernel.device != device) {
        require_adoptable(*q->foreign.queue, kernel.native, clGetKernelInfo, CL_KERNEL_CONTEXT, "a kernel",
                          where);
        auto* const program =
            query<cl_program>(where, clGetKernelInfo, kernel.native, cl_uint{CL_KERNEL_PROGRAM});
        kernel.name = query_text(where, clGetKernelInfo, kernel.native, cl_uint{CL_KERNEL_FUNCTION_NAME});
        kernel.code = std::make_shared<foreign_source>(detail::recipe_of(program, device, where));
        kernel.device = device;
    }
    launch.kernel = kernel.name;

    const std::lock_guard lock{q->mutex};
    // The caller's waits are not seen, so launches look for earlier faults, at most once in a millisecond.
    if (has_unread_checks(*q->foreign.queue) && !q->foreign.queue->out_of_order && now() >= q->next_poll) {
        q->next_poll = now() + 0.001;
        poll_faults(*q->foreign.queue, where);
    }
    return q->foreign.launch(*kernel.code, launch);
}

CLSAFE_API void finish_unwatched(cl_command_queue native, call_site where) {
    // Launches from other threads go on meanwhile.
    const std::shared_ptr<unwatched_queue> q = unwatched_queues::get(native, where);
    finish(*q->foreign.queue, where);
}

CLSAFE_API void launch_with_handles(kernel_state& k, const queue_ptr& q, const launch_control* control,
                                    const launch_range& items, std::span<const argument> arguments) {
    const kernel_facts facts = facts_of(k);
    std::vector<argument> typed(arguments.begin(), arguments.end());
    std::vector<memory_span> spans(typed.size());
    std::vector<std::shared_ptr<sampler_state>> samplers;
    for (std::size_t i = 0; i < typed.size() && i < facts.parameters.size(); ++i) {
        argument& a = typed[i];
        if (a.type == nullptr || !a.type->untyped) continue;
        const host_type* const element = raw_type(std::max<std::uint64_t>(facts.parameters[i].size, 1));
        if (a.kind == argument_kind::local) {
            a.type = element;
            a.number = divide_up(a.number, element->size);
        } else if (a.kind == argument_kind::sampler) {
            samplers.push_back(sampler_like(q, read_as<cl_sampler>(a.data), items.where));
            a = {{argument_kind::sampler, false, nullptr}, samplers.back().get(), 0};
        } else if (a.kind == argument_kind::buffer && read_as<cl_mem>(a.data) == nullptr) {
            a = {{argument_kind::null, false, nullptr}, nullptr, 0};
        } else {
            auto memory =
                adopt_memory(*q, read_as<cl_mem>(a.data), memory_type_of(a.kind), "an argument", items.where);
            spans[i] = {q, memory, 0, memory->bytes};
            a = memory_argument(a.kind, spans[i], element);
        }
    }
    launch(k, q, control, items, typed);
}

}  // namespace clsafe::detail::core
