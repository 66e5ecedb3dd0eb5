# The layer, for the tests and for clang-tidy. Users get theirs from clsafe-run, which compiles the same files.
if(NOT CLSAFE_CAN_BUILD_LAYERS)
    return()
endif()

# The loader is not linked, and undefined symbols are errors: a call into it would re-enter the layer.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(clsafe_layer MODULE ${sources})
target_compile_features(clsafe_layer PRIVATE cxx_std_20)
target_compile_definitions(clsafe_layer PRIVATE CLSAFE_SEPARATE_COMPILATION)
target_include_directories(clsafe_layer PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_include_directories(clsafe_layer SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_link_libraries(clsafe_layer PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(clsafe_layer PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete")
if(NOT CLSAFE_SANITIZE)
    target_link_options(clsafe_layer PRIVATE "LINKER:--no-undefined")
endif()
set_target_properties(clsafe_layer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(core.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
