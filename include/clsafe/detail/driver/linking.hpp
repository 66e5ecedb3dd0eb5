// Compiles sources separately and links them, with the driver's own linker.
//
// The driver's linker says whether the objects link. But a kernel may call code of another object, and the
// analysis must see that code. So the program that runs is built from the objects' merged sources
// (emit/merge_objects.hpp). If they cannot be merged, the driver's program runs, and its kernels are sealed.
// Argument information is asked for, so that their arguments' types are then still checked.
#pragma once

#include "../emit/merge_objects.hpp"
#include "programs.hpp"

namespace clsafe::detail {

/// The result's `native` is a compiled object, which has no kernels yet.
inline std::shared_ptr<program_state> compile_object(queue_state& queue, const program_recipe& recipe,
                                                     call_site where) {
    queue.context->health->require_alive("a build", where);
    const traced span{queue, "build", recipe.main.name, where};
    std::shared_ptr<program_state> object = program_builder::read_only(queue, recipe, where);
    const preprocessed& text = object->source->text;
    object->native = program_from_text(queue, text.flat, where);
    const std::string options = object->driver_options + " -cl-kernel-arg-info";
    const cl_int status = clCompileProgram(object->native.get(), 1, &queue.device().id, options.c_str(), 0,
                                           nullptr, nullptr, nullptr, nullptr);
    if (status == CL_SUCCESS) return object;
    const std::string log = failure_log(queue, object->native.get(), status, options, where);
    throw build_error{join({"the object '", recipe.main.name, "'"}),
                      where,
                      {"does not compile on ", queue.device().name, ":\n", with_users_places(log, text)}};
}

inline program_recipe recipe_of(const merged_source& merged) {
    program_recipe recipe;
    recipe.main = {"<linked sources>", merged.text};
    recipe.options = merged.options;
    return recipe;
}

/// `linked` is what the driver made of the objects.
inline std::shared_ptr<program_state> protect_linked(queue_state& queue, handle<cl_program> linked,
                                                     std::span<const program_state* const> objects,
                                                     const std::string& options, call_site where) {
    std::vector<link_input> inputs;
    for (const program_state* object : objects)
        inputs.push_back({object->source.get(), object->driver_options});
    merged_source merged = object_merger::merge(inputs, options);
    try {
        if (merged.obstacle.empty()) return program_builder::build(queue, recipe_of(merged), where);
    } catch (const build_error&) {
        merged.obstacle = "it is linked from objects that do not compile as one source";
    } catch (const limit_error&) {
        merged.obstacle = "it is linked from objects that together are past the limits of one source";
    }
    std::shared_ptr<program_state> program = sourceless_program(queue, {std::move(linked), {}}, where);
    program->why_no_source = merged.obstacle;
    return program;
}

inline std::shared_ptr<program_state> link_objects(queue_state& queue,
                                                   std::span<const program_state* const> objects,
                                                   const std::string& options, call_site where) {
    const char* const subject = "a linked program";
    queue.context->health->require_alive(subject, where);
    if (objects.empty()) throw error{subject, where, {"needs at least one object"}};
    std::vector<cl_program> inputs;
    for (const program_state* object : objects) {
        if (object->context != queue.context.get())
            throw error{subject, where, {"has an object of another context; compile it with this queue"}};
        inputs.push_back(object->native.get());
    }
    const traced span{queue, "build", subject, where};
    cl_int status = CL_SUCCESS;
    handle<cl_program> linked = queue.context->own(
        clLinkProgram(queue.context->native.get(), 1, &queue.device().id, options.c_str(),
                      static_cast<cl_uint>(inputs.size()), inputs.data(), nullptr, nullptr, &status));
    if (status == CL_SUCCESS) return protect_linked(queue, std::move(linked), objects, options, where);
    throw build_error{subject,
                      where,
                      {"does not link on ", queue.device().name, ":\n",
                       failure_log(queue, linked.get(), status, options, where)}};
}

}  // namespace clsafe::detail
