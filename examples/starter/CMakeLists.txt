# Copy this folder anywhere, then:
#   cmake -B build                                with clsafe installed, or
#   cmake -B build -DCLSAFE_DIR=path/to/clsafe    with a checkout
#   cmake --build build && build/starter
cmake_minimum_required(VERSION 3.22)
project(starter LANGUAGES CXX)

set(CLSAFE_DIR "" CACHE PATH "A checkout of clsafe, to use instead of an installed one")
if(CLSAFE_DIR)
    add_subdirectory("${CLSAFE_DIR}" clsafe)
else()
    find_package(clsafe 0.2 QUIET)
    if(NOT clsafe_FOUND)
        message(FATAL_ERROR "clsafe 0.2 was not found. Pass -DCMAKE_PREFIX_PATH=<where it is installed> "
                            "or -DCLSAFE_DIR=<its checkout>. ${clsafe_NOT_FOUND_MESSAGE}")
    endif()
endif()

add_executable(starter main.cpp)

# clsafe::compiled builds the library's core once, so edits rebuild quickly. clsafe::clsafe is header-only.
target_link_libraries(starter PRIVATE clsafe::compiled)

# Makes "scale.cl.hpp", which defines scale_cl. List further .cl files here.
clsafe_embed(starter scale.cl)
