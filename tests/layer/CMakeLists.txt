# Programs that know nothing of clsafe, run under clsafe-run on the strict driver.
if(NOT TARGET clsafe_layer OR NOT TARGET clsafe_strict)
    message(STATUS "clsafe: skipped tests/layer: loader layers are not built on this system")
    return()
endif()

add_executable(plain_program main.cpp hazards.cpp correct_programs.cpp long_launches.cpp)
target_compile_options(plain_program PRIVATE -g -Wno-deprecated-declarations)
target_link_libraries(plain_program PRIVATE clsafe_strict OpenCL::OpenCL Threads::Threads)
add_dependencies(plain_program clsafe_layer)

foreach(group hazards correct_programs runner)
    clsafe_add_test(layer/${group} layer "${CMAKE_CURRENT_SOURCE_DIR}/check" $<TARGET_FILE:plain_program> ${group})
    # The programs leave objects unreleased on purpose.
    set_property(TEST layer/${group} APPEND PROPERTY ENVIRONMENT_MODIFICATION ASAN_OPTIONS=string_append::detect_leaks=0)
    set_property(TEST layer/${group} APPEND PROPERTY ENVIRONMENT
        "OPENCL_LAYERS=$<TARGET_FILE:clsafe_strict>" "CLSAFE_LAYER=$<TARGET_FILE:clsafe_layer>")
endforeach()
