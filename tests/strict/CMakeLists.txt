if(NOT CLSAFE_CAN_BUILD_LAYERS)
    return()
endif()

# The loader is not linked, and undefined symbols are errors: a call into it would re-enter the layer.
add_library(clsafe_strict SHARED
    devices.cpp entry.cpp kernels.cpp memory.cpp profiles.cpp programs.cpp queues.cpp state.cpp
    timeline.cpp transfers.cpp)
target_compile_features(clsafe_strict PUBLIC cxx_std_20)
target_include_directories(clsafe_strict INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(clsafe_strict SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS})
target_link_libraries(clsafe_strict PRIVATE Threads::Threads)
set_target_properties(clsafe_strict PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(NOT CLSAFE_SANITIZE)
    target_link_options(clsafe_strict PRIVATE "LINKER:--no-undefined")
endif()

add_executable(strict_self_test self_test.cpp)
target_include_directories(strict_self_test SYSTEM PRIVATE "${DOCTEST_INCLUDE_DIR}")
target_link_libraries(strict_self_test PRIVATE clsafe_strict OpenCL::OpenCL Threads::Threads)
clsafe_add_test(strict_self_test hazards strict_self_test)
set_property(TEST strict_self_test APPEND PROPERTY ENVIRONMENT "OPENCL_LAYERS=$<TARGET_FILE:clsafe_strict>")
