# check_kernels compares clsafe's front end with a compiler, on any folder of OpenCL C. It runs Clang through a shell.
if(NOT UNIX)
    return()
endif()
add_executable(check_kernels check_kernels.cpp)
target_include_directories(check_kernels PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(check_kernels PRIVATE clsafe::compiled)

find_program(CLSAFE_CLANG NAMES clang-14 clang)
if(CLSAFE_CLANG)
    clsafe_add_test(tools/check_kernels tools check_kernels --clang "${CLSAFE_CLANG}" "${PROJECT_SOURCE_DIR}/kernels/bench")
endif()
