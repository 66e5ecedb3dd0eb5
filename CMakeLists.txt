cmake_minimum_required(VERSION 3.22)
project(clsafe VERSION 0.2.0 DESCRIPTION "Safe OpenCL launches for C++20" LANGUAGES CXX)

find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
include(GNUInstallDirs)
include(cmake/clsafe-compiled.cmake)
include(cmake/clsafe-embed.cmake)

# Installing must work on a machine without doctest.
set(tests_by_default OFF)
if(PROJECT_IS_TOP_LEVEL OR CLSAFE_BUILD_TESTS)
    find_path(DOCTEST_INCLUDE_DIR doctest/doctest.h)
    if(DOCTEST_INCLUDE_DIR)
        set(tests_by_default ON)
    endif()
endif()

option(CLSAFE_BUILD_TESTS "Build the tests (needs doctest)" ${tests_by_default})
option(CLSAFE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(CLSAFE_BUILD_BENCHMARKS "Build the benchmarks (needs Google Benchmark)" OFF)
option(CLSAFE_INSTALL "Add the install and packaging rules" ${PROJECT_IS_TOP_LEVEL})
option(CLSAFE_WERROR "Treat warnings in clsafe's own programs as errors" OFF)
set(CLSAFE_SANITIZE "" CACHE STRING "Sanitizers for clsafe's own programs: address,undefined or thread")

add_library(clsafe INTERFACE)
add_library(clsafe::clsafe ALIAS clsafe)
target_compile_features(clsafe INTERFACE cxx_std_20)
target_include_directories(clsafe INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
# Unoptimised, the core has more functions than a Windows object file has sections by default.
target_compile_options(clsafe INTERFACE
    "$<$<AND:$<PLATFORM_ID:Windows>,$<COMPILE_LANG_AND_ID:CXX,GNU>>:-Wa,-mbig-obj>"
    "$<$<COMPILE_LANG_AND_ID:CXX,MSVC>:/bigobj>")
target_link_libraries(clsafe INTERFACE OpenCL::OpenCL Threads::Threads)

if(CLSAFE_BUILD_TESTS OR CLSAFE_BUILD_EXAMPLES OR CLSAFE_BUILD_BENCHMARKS)
    include(cmake/development.cmake)
    enable_testing()
endif()

_clsafe_add_compiled("${PROJECT_SOURCE_DIR}/include")
add_library(clsafe::compiled ALIAS clsafe_compiled)

if(CLSAFE_BUILD_EXAMPLES)
    add_subdirectory(examples)
endif()
if(CLSAFE_BUILD_TESTS)
    add_subdirectory(layer)
    add_subdirectory(tests)
    add_subdirectory(tools)
endif()
if(CLSAFE_BUILD_BENCHMARKS)
    add_subdirectory(benchmarks)
endif()
if(CLSAFE_INSTALL)
    include(cmake/install.cmake)
endif()
