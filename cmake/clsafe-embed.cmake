# clsafe_embed(<target> <file.cl>... [NAMESPACE <ns>] [INCLUDE_DIRECTORIES <dir>...])
#
# For kernels/blur.cl, <target> and whatever links it can `#include "blur.cl.hpp"`, which defines
# `inline constexpr clsafe::source blur_cl`: the exact bytes of the file and of all that it includes.
# The header is generated at build time, and again when any of those files changes.
#
# The variable is the file's name with `_` for each character that an identifier cannot hold, and before a
# leading digit. An #include is looked for beside its includer (unless it is written with <>), then beside
# the main file, then in INCLUDE_DIRECTORIES. One that is not found, is named by a macro, has `;`, `[` or
# `]` in its name, or comes after a NUL byte is not embedded.

cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

function(clsafe_embed target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" NAMESPACE INCLUDE_DIRECTORIES)
    if(NOT TARGET "${target}")
        message(FATAL_ERROR "clsafe_embed: '${target}' is not a target")
    endif()
    if(NOT arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "clsafe_embed: no file is given for '${target}'")
    endif()
    set(word "[A-Za-z_][A-Za-z0-9_]*")
    if(DEFINED arg_NAMESPACE AND NOT arg_NAMESPACE MATCHES "^${word}(::${word})*$")
        message(FATAL_ERROR "clsafe_embed: '${arg_NAMESPACE}' is not the name of a C++ namespace")
    endif()

    set(directories "")
    foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES)
        cmake_path(ABSOLUTE_PATH directory NORMALIZE)
        list(APPEND directories "${directory}")
    endforeach()

    set(folder "${CMAKE_CURRENT_BINARY_DIR}/clsafe_embed/${target}")
    set(generator "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/clsafe-embed-generate.cmake")
    file(MAKE_DIRECTORY "${folder}")
    foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
        cmake_path(ABSOLUTE_PATH file NORMALIZE)
        cmake_path(GET file FILENAME name)
        string(MAKE_C_IDENTIFIER "${name}" variable)
        set(step "${target}_embed_${variable}")
        if(TARGET "${step}")
            message(FATAL_ERROR "clsafe_embed: '${target}' already embeds a file as '${variable}'. "
                                "Rename ${file}, or embed it in another target.")
        endif()

        # The stamp lets an unchanged header keep its time, so that nothing is compiled again.
        set(stamp "${folder}/${variable}.stamp")
        add_custom_command(OUTPUT "${stamp}" BYPRODUCTS "${folder}/${name}.hpp"
            COMMAND "${CMAKE_COMMAND}" "-DINPUT=${file}" "-DHEADER=${folder}/${name}.hpp" "-DSTAMP=${stamp}"
                    "-DVARIABLE=${variable}" "-DNAMESPACE=${arg_NAMESPACE}" "-DDIRECTORIES=${directories}"
                    -P "${generator}"
            DEPENDS "${file}" "${generator}" DEPFILE "${stamp}.d"
            COMMENT "Embedding ${name}" VERBATIM)
        add_custom_target("${step}" DEPENDS "${stamp}")
        add_dependencies("${target}" "${step}")
        set_property(GLOBAL APPEND PROPERTY CLSAFE_EMBED_STEPS "${step}")
    endforeach()

    get_target_property(type "${target}" TYPE)
    set(scope PUBLIC)
    if(type STREQUAL "INTERFACE_LIBRARY")
        set(scope INTERFACE)
    endif()
    target_include_directories("${target}" ${scope} "$<BUILD_INTERFACE:${folder}>")
endfunction()

cmake_policy(POP)
