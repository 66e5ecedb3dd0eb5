foreach(way copied subdirectory fetched installed packed conan vcpkg starter embed_make embed_ninja)
    clsafe_add_test(packaging/${way} packaging "${CMAKE_CURRENT_SOURCE_DIR}/check" ${way})
    set_tests_properties(packaging/${way} PROPERTIES TIMEOUT 600 COST 50
        ENVIRONMENT "${tool_environment};CMAKE=${CMAKE_COMMAND};CPACK=${CMAKE_CPACK_COMMAND}")
endforeach()

# `check` builds the consumer as a project of its own. This target gives clang-tidy its flags.
add_executable(packaging_unpack EXCLUDE_FROM_ALL consumer/unpack.cpp)
target_link_libraries(packaging_unpack PRIVATE clsafe::clsafe)
clsafe_embed(packaging_unpack consumer/3d-blur.cl NAMESPACE app::kernels)
