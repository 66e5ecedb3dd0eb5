# Defines clsafe_compiled: the non-template core as a static library, built only if something links it.
# It is always built in the consumer's project, so it has the consumer's compiler and standard library.
function(_clsafe_add_compiled include_dir)
    add_library(clsafe_compiled STATIC EXCLUDE_FROM_ALL "${include_dir}/clsafe/core.cpp")
    target_link_libraries(clsafe_compiled PUBLIC clsafe::clsafe)
    target_compile_definitions(clsafe_compiled PUBLIC CLSAFE_SEPARATE_COMPILATION)
    set_target_properties(clsafe_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()
