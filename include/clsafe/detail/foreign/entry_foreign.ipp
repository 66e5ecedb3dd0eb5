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
    const queue_ptr queue = open_queue(context, device, {}, where);
    const program_ptr read = program_builder::read_only(*queue, recipe_of(code, false, options, ""), where);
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

CLSAFE_API raw_outcome launch_raw(foreign_queue& foreign, foreign_source& code, const raw_launch& launch) {
    return foreign.launch(code, launch);
}

/// What `clSetKernelArg` must be given for a parameter, in words.
inline std::string expected_argument_text(const kernel_facts::parameter& parameter) {
    if (parameter.kind == binding::local) return "a size of __local memory and a null pointer";
    if (parameter.kind == binding::sampler) return "a cl_sampler";
    if (parameter.kind != binding::value) return "a cl_mem";
    return join({parameter.type ? parameter.type.name() : "a value", " of ", parameter.size, " bytes"});
}

CLSAFE_API std::string describe_parameter(foreign_source& code, cl_context context, cl_device_id device,
                                          std::string_view kernel, std::size_t index, call_site where) {
    const queue_ptr queue = open_queue(context, device, {}, where);
    const program_ptr program = code.build_for(*queue, where).program;
    kernel_facts facts;
    if (program)
        facts = facts_of(*make_kernel(queue, program, name_in_source(*program, kernel), nullptr, where));
    if (index >= facts.parameters.size()) return join({"parameter ", index + 1});
    const kernel_facts::parameter& parameter = facts.parameters[index];
    const std::string takes = expected_argument_text(parameter);
    return join({"parameter ", index + 1, ", '", parameter.name, "', which takes ", takes});
}

CLSAFE_API void settle(foreign_queue& foreign) { foreign.queue->settle(); }

CLSAFE_API void collect_faults(foreign_queue& foreign, waiting how, call_site where) {
    foreign.collect_faults(how, where);
}

CLSAFE_API bool can_wait(foreign_queue& foreign, waiting how, call_site where) {
    return foreign.can_wait(how, where);
}

CLSAFE_API void note_plain_launch(foreign_queue& foreign, std::string_view kernel, call_site where) {
    context_state& context = *foreign.queue->context;
    const char* const name = context.lasting_name(kernel);
    const std::lock_guard lock{context.mutex};
    foreign.queue->own->log.add({name, where, true});
}

CLSAFE_API void note_wait(foreign_queue& foreign, std::string_view what, double length, call_site where) {
    queue_state& queue = *foreign.queue;
    if (queue.options.trace != nullptr)
        queue.options.trace->span(0, "transfer", what, now() - length, length, where, "");
    // Otherwise the wait says nothing of some commands: a read of the fault log may have followed it.
    if (!queue.out_of_order && !has_unread_checks(queue))
        queue.finished_up_to(queue.last_serial(), what, where);
}

CLSAFE_API void explain_failure(foreign_queue& foreign, cl_int status, std::string_view what, double waited,
                                call_site where) {
    foreign.queue->fail(status, what, where, now() - waited);
}

CLSAFE_API raw_outcome launch_unwatched(unwatched_kernel& kernel, cl_command_queue native,
                                        raw_launch& launch) {
    const call_site where = launch.where;
    if (native == nullptr || kernel.native == nullptr) return {};
    const std::shared_ptr<unwatched_queue> unwatched = unwatched_queues::get(native, where);
    cl_device_id device = unwatched->foreign.queue->device().id;
    if (kernel.device != device) {
        require_adoptable(*unwatched->foreign.queue, kernel.native, clGetKernelInfo, CL_KERNEL_CONTEXT,
                          "a kernel", where);
        auto* const program =
            query<cl_program>(where, clGetKernelInfo, kernel.native, cl_uint{CL_KERNEL_PROGRAM});
        kernel.name = query_text(where, clGetKernelInfo, kernel.native, cl_uint{CL_KERNEL_FUNCTION_NAME});
        kernel.code = std::make_shared<foreign_source>(detail::recipe_of(program, device, where));
        kernel.device = device;
    }
    launch.kernel = kernel.name;

    const std::lock_guard lock{unwatched->mutex};
    constexpr double poll_interval_seconds = 0.001;
    // The caller's waits are not seen, so launches look for earlier faults, at most once in a millisecond.
    if (has_unread_checks(*unwatched->foreign.queue) && !unwatched->foreign.queue->out_of_order &&
        now() >= unwatched->next_poll) {
        unwatched->next_poll = now() + poll_interval_seconds;
        poll_faults(*unwatched->foreign.queue, where);
    }
    return unwatched->foreign.launch(*kernel.code, launch);
}

CLSAFE_API void finish_unwatched(cl_command_queue native, call_site where) {
    // Launches from other threads go on meanwhile.
    const std::shared_ptr<unwatched_queue> unwatched = unwatched_queues::get(native, where);
    finish(*unwatched->foreign.queue, where);
}

CLSAFE_API void launch_with_handles(kernel_state& kernel, const queue_ptr& queue,
                                    const launch_control* control, const launch_range& items,
                                    std::span<const argument> arguments) {
    const kernel_facts facts = facts_of(kernel);
    std::vector<argument> typed(arguments.begin(), arguments.end());
    std::vector<memory_span> views(typed.size());
    std::vector<std::shared_ptr<sampler_state>> samplers;
    for (std::size_t i = 0; i < typed.size() && i < facts.parameters.size(); ++i) {
        argument& given = typed[i];
        if (given.type == nullptr || !given.type->untyped) continue;
        const host_type* const element = raw_type(std::max<std::uint64_t>(facts.parameters[i].size, 1));
        if (given.kind == argument_kind::local) {
            given.type = element;
            given.number = divide_up(given.number, element->size);
        } else if (given.kind != argument_kind::buffer && read_as<cl_mem>(given.data) == nullptr) {
            refuse_argument(kernel.definition, i, items.where, "its handle is null");
        } else if (given.kind == argument_kind::sampler) {
            samplers.push_back(sampler_like(queue, read_as<cl_sampler>(given.data), items.where));
            given = {{argument_kind::sampler, false, nullptr}, samplers.back().get(), 0};
        } else if (given.kind == argument_kind::buffer && read_as<cl_mem>(given.data) == nullptr) {
            given = {{argument_kind::null, false, nullptr}, nullptr, 0};
        } else {
            auto memory = adopt_memory(*queue, read_as<cl_mem>(given.data), memory_type_of(given.kind),
                                       "an argument", items.where);
            views[i] = {queue, memory, 0, memory->bytes};
            given = memory_argument(given.kind, views[i], element);
        }
    }
    launch(kernel, queue, control, items, typed);
}

}  // namespace clsafe::detail::core
