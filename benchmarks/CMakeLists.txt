find_package(benchmark 1.7 REQUIRED)
find_path(BOOST_COMPUTE_INCLUDE_DIR boost/compute/core.hpp REQUIRED)

# The two files with Boost.Compute come first, so that a parallel build starts with the slowest.
add_executable(clsafe_bench
    jobs.cpp loops.cpp kernel_times.cpp memory_calls.cpp object_calls.cpp long_launches.cpp
    problems.cpp harness.cpp report.cpp main.cpp)
target_link_libraries(clsafe_bench PRIVATE clsafe::compiled benchmark::benchmark)
target_include_directories(clsafe_bench SYSTEM PRIVATE "${BOOST_COMPUTE_INCLUDE_DIR}")
# The C columns use clCreateCommandQueue, to run on OpenCL 1.2.
target_compile_definitions(clsafe_bench PRIVATE CL_USE_DEPRECATED_OPENCL_1_2_APIS)

file(GLOB kernel_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/kernels/bench/*.cl")
clsafe_embed(clsafe_bench ${kernel_files})

get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(NOT multi_config AND NOT CMAKE_BUILD_TYPE MATCHES "^(Release|RelWithDebInfo)$")
    message(WARNING "clsafe_bench gives meaningful times only with -DCMAKE_BUILD_TYPE=Release")
endif()

# startup.sh compiles these itself, to time the compiler. This target gives clang-tidy their flags.
add_library(clsafe_startup OBJECT EXCLUDE_FROM_ALL
    startup/first_clsafe.cpp startup/first_clhpp.cpp startup/first_compute.cpp)
target_link_libraries(clsafe_startup PRIVATE clsafe::clsafe)
target_include_directories(clsafe_startup SYSTEM PRIVATE "${BOOST_COMPUTE_INCLUDE_DIR}")

# It reads its kernels at run time, and needs no other library.
add_executable(clsafe_kernel_speed kernel_speed/entries.cpp kernel_speed/main.cpp kernel_speed/plain_runner.cpp)
target_link_libraries(clsafe_kernel_speed PRIVATE clsafe::compiled)
