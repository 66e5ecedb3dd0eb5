clsafe_add_suite(inspection_tests device races.cpp barriers.cpp unset_values.cpp drawn_kernels.cpp)

add_executable(inspection_speed speed.cpp)
target_link_libraries(inspection_speed PRIVATE clsafe::compiled)
