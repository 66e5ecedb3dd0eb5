# Each case builds a large variant, so drivers other than PoCL run these only by hand, with CLSAFE_DEVICE.
clsafe_add_suite(inspection_tests inspection races.cpp barriers.cpp unset_values.cpp drawn_kernels.cpp)

add_executable(inspection_speed speed.cpp)
target_link_libraries(inspection_speed PRIVATE clsafe::compiled)

# The first example is header-only, and does not include inspect.hpp.
if(UNIX AND TARGET example_first)
    clsafe_add_test(inspection/absent example sh -c "CLSAFE_INSPECT=1 '$<TARGET_FILE:example_first>' 2>&1 || true")
    set_tests_properties(inspection/absent PROPERTIES PASS_REGULAR_EXPRESSION "add #include <clsafe/inspect.hpp>")
endif()
