clsafe_add_suite(generator_tests device generated_kernels.cpp)
target_sources(generator_tests PRIVATE generator.cpp launches.cpp)
