# Settings for clsafe's own tests, examples and benchmarks. None of them reaches a consumer.

# An explicit -std flag in the compile commands, for clang-tidy and editors.
set(CMAKE_CXX_STANDARD 20 CACHE STRING "The C++ standard of clsafe's own programs")
set(CMAKE_CXX_EXTENSIONS OFF)

if(MSVC)
    add_compile_options(/W4 /utf-8 $<$<BOOL:${CLSAFE_WERROR}>:/WX>)
else()
    add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wpedantic $<$<BOOL:${CLSAFE_WERROR}>:-Werror>)
endif()

if(CLSAFE_SANITIZE)
    if(NOT CLSAFE_SANITIZE MATCHES "^(address|undefined|address,undefined|thread)$")
        message(FATAL_ERROR "CLSAFE_SANITIZE is '${CLSAFE_SANITIZE}'; use address,undefined or thread")
    endif()
    add_compile_options(-fsanitize=${CLSAFE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
    add_link_options(-fsanitize=${CLSAFE_SANITIZE})
endif()

# clsafe-run and the strict driver are loader layers, which need Linux and the loader's header.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    include(CheckIncludeFileCXX)
    set(CMAKE_REQUIRED_INCLUDES ${OpenCL_INCLUDE_DIRS})
    check_include_file_cxx(CL/cl_layer.h CLSAFE_CAN_BUILD_LAYERS)
    unset(CMAKE_REQUIRED_INCLUDES)
endif()

# Linking clsafe_kernels gives both ways to each file of kernels/: CLSAFE_KERNELS_DIR and "<name>.cl.hpp".
add_library(clsafe_kernels INTERFACE)
target_compile_definitions(clsafe_kernels INTERFACE "CLSAFE_KERNELS_DIR=\"${PROJECT_SOURCE_DIR}/kernels\"")
file(GLOB kernel_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/kernels/*.cl")
if(kernel_files)
    clsafe_embed(clsafe_kernels ${kernel_files})
endif()

# clsafe_generated builds every embedded header and nothing else, which is what clang-tidy needs.
function(clsafe_collect_generated)
    get_property(steps GLOBAL PROPERTY CLSAFE_EMBED_STEPS)
    add_custom_target(clsafe_generated)
    if(steps)
        add_dependencies(clsafe_generated ${steps})
    endif()
endfunction()
cmake_language(DEFER CALL clsafe_collect_generated)

# clsafe_add_test(<name> <label> <command>...): a test with a timeout, and with the caches of clsafe and of
# the drivers in the build folder instead of the user's.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/cache")
function(clsafe_add_test name label)
    add_test(NAME "${name}" COMMAND ${ARGN})
    set_tests_properties("${name}" PROPERTIES LABELS "${label}" TIMEOUT 300 SKIP_RETURN_CODE 77
        ENVIRONMENT_MODIFICATION "CLSAFE_CACHE_DIR=unset:;XDG_CACHE_HOME=set:${clsafe_BINARY_DIR}/cache")
endfunction()
