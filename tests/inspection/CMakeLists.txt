clsafe_add_suite(inspection_tests device races.cpp barriers.cpp unset_values.cpp drawn_kernels.cpp)
