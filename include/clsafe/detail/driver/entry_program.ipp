// Defines the entry points of core.hpp for programs.
//
// Those that take a source copy it and its options into a `program_recipe`, and pass that on to programs.hpp
// or linking.hpp. The others start from a binary or from a handle.
#pragma once

#include "adopted_programs.hpp"
#include "linking.hpp"

namespace clsafe::detail::core {

CLSAFE_API loaded_file load_file(const std::string& utf8_path, call_site where) {
    const std::filesystem::path path = path_of(utf8_path);
    std::optional<std::string> text = read_file(path, max_source_bytes);
    std::error_code ignored;
    if (!text)
        throw build_error{
            join({"the file '", utf8_path, "'"}),
            where,
            {"cannot be read; it was looked for at ", utf8_of(std::filesystem::absolute(path, ignored))}};
    return {std::move(*text), utf8_of(path)};
}

inline program_recipe recipe_of(const source& code, bool is_file, std::string_view options,
                                std::string_view defines) {
    program_recipe recipe{{std::string{code.name}, std::string{code.text}},
                          {},
                          is_file,
                          std::string{options},
                          std::string{defines}};
    for (const source_file& file : code.includes)
        recipe.embedded.push_back({std::string{file.name}, std::string{file.text}});
    return recipe;
}

CLSAFE_API program_ptr build(queue_state& queue, const source& code, bool is_file, std::string_view options,
                             std::string_view defines, call_site where) {
    return program_builder::build(queue, recipe_of(code, is_file, options, defines), where);
}

CLSAFE_API program_ptr build_object(queue_state& queue, const source& code, bool is_file,
                                    std::string_view options, std::string_view defines, call_site where) {
    return compile_object(queue, recipe_of(code, is_file, options, defines), where);
}

CLSAFE_API program_ptr link(queue_state& queue, std::span<const program_state* const> objects,
                            std::string_view options, call_site where) {
    return link_objects(queue, objects, std::string{options}, where);
}

CLSAFE_API program_ptr build_binary(queue_state& queue, std::span<const unsigned char> binary,
                                    call_site where) {
    queue.context->health->require_alive("a build", where);
    const std::string_view bytes{reinterpret_cast<const char*>(binary.data()), binary.size()};
    return sourceless_program(queue, compile_binary(queue, bytes, "", where), where);
}

CLSAFE_API program_ptr build_native(queue_state& queue, cl_program native, const char* options,
                                    call_site where) {
    return sourceless_program(
        queue, finish_build(queue, queue.context->own(native), options != nullptr ? options : "", where),
        where);
}

CLSAFE_API program_ptr adopt_program(queue_state& queue, cl_program native, call_site where) {
    return adopt_built_program(queue, native, where);
}

CLSAFE_API cl_program native_program(const program_state& program) { return program.native.get(); }
CLSAFE_API std::vector<std::string> kernel_names(const program_state& program) { return program.names; }

CLSAFE_API std::vector<unsigned char> binary_of(const program_state& program, call_site where) {
    program.context->health->require_alive("getting a binary", where);
    const std::string binary = program_binary(program.native.get(), program.context->device.id, where);
    return {binary.begin(), binary.end()};
}

}  // namespace clsafe::detail::core
