# A new test is a new file in one of these folders, and becomes the ctest test <folder>/<file>:
#   pure/      needs no device
#   device/    runs on any driver
#   hazards/   runs on PoCL under the strict driver
#   alone/     gets a program of its own and runs last, because it may lose the device
if(NOT DOCTEST_INCLUDE_DIR)
    message(FATAL_ERROR "The tests need doctest. Install doctest-dev, or set DOCTEST_INCLUDE_DIR.")
endif()
find_path(CLHPP_INCLUDE_DIR CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS} REQUIRED)

file(GLOB support CONFIGURE_DEPENDS main.cpp support/*.cpp)
add_library(clsafe_test_main OBJECT ${support})
target_include_directories(clsafe_test_main PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(clsafe_test_main SYSTEM PUBLIC "${DOCTEST_INCLUDE_DIR}" "${CLHPP_INCLUDE_DIR}")
target_compile_definitions(clsafe_test_main PUBLIC _GLIBCXX_ASSERTIONS)
target_link_libraries(clsafe_test_main PUBLIC clsafe::compiled clsafe_kernels ${CMAKE_DL_LIBS})

# clsafe_add_suite(<program> <label> <source>...): one doctest program, and the test <label>/<file> for each
# source. Sets `suite_tests` to their names. A file in which no case runs fails, and so does a bad access
# under Oclgrind, which only prints it.
function(clsafe_add_suite program label)
    add_executable(${program} ${ARGN})
    target_link_libraries(${program} PRIVATE clsafe_test_main)
    set(tests "")
    foreach(source IN LISTS ARGN)
        cmake_path(GET source STEM name)
        clsafe_add_test(${label}/${name} ${label} ${program} "--source-file=*/${name}.cpp")
        list(APPEND tests ${label}/${name})
    endforeach()
    set_tests_properties(${tests} PROPERTIES
        FAIL_REGULAR_EXPRESSION "test cases: +0 [|];Invalid (read|write) of size [0-9]+ at ")
    set(suite_tests ${tests} PARENT_SCOPE)
endfunction()

foreach(folder strict layer interop fuzz generator inspection)
    file(GLOB present CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
    if(present)
        add_subdirectory(${folder})
    endif()
endforeach()

foreach(folder pure device)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    if(sources)
        clsafe_add_suite(${folder}_tests ${folder} ${sources})
    endif()
endforeach()

if(TARGET device_tests)
    target_precompile_headers(device_tests PRIVATE support/test.hpp)
endif()

file(GLOB sources CONFIGURE_DEPENDS hazards/*.cpp)
if(sources AND TARGET clsafe_strict)
    clsafe_add_suite(strict_tests hazards ${sources})
    # With CLSAFE_TEST_SECONDS=10 it takes about eight minutes.
    set_tests_properties(hazards/long_loops PROPERTIES TIMEOUT 900)
    target_link_libraries(strict_tests PRIVATE clsafe_strict)
    set_property(TEST ${suite_tests} APPEND PROPERTY ENVIRONMENT
        "OPENCL_LAYERS=$<TARGET_FILE:clsafe_strict>" "CLSAFE_DEVICE=PoCL")
elseif(sources)
    message(STATUS "clsafe: skipped tests/hazards: the strict driver is not built on this system")
endif()

# These drive compilers from bash, so the sanitizers have nothing to see in them.
if(UNIX AND NOT CLSAFE_SANITIZE)
    set(tool_environment "OPENCL_INCLUDE_DIR=${OpenCL_INCLUDE_DIR}" "CLHPP_INCLUDE_DIR=${CLHPP_INCLUDE_DIR}"
        "OPENCL_LIBRARY=${OpenCL_LIBRARY}" "CXX=${CMAKE_CXX_COMPILER}")
    add_subdirectory(compile_fail)
    add_subdirectory(packaging)
    add_subdirectory(portability)
endif()

# Appends the tests of a directory, and of those below it, to `earlier_tests`.
function(collect_tests directory)
    get_property(tests DIRECTORY "${directory}" PROPERTY TESTS)
    get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
    foreach(child IN LISTS children)
        collect_tests("${child}")
    endforeach()
    set(earlier_tests ${earlier_tests} ${tests} PARENT_SCOPE)
endfunction()
collect_tests("${PROJECT_SOURCE_DIR}")

# device_programs is all that a driver other than PoCL runs.
add_custom_target(device_programs)
foreach(program device_tests interop_tests generator_tests)
    if(TARGET ${program})
        add_dependencies(device_programs ${program})
    endif()
endforeach()

file(GLOB sources CONFIGURE_DEPENDS alone/*.cpp)
if(CLSAFE_SANITIZE STREQUAL "thread")
    message(STATUS "clsafe: skipped alone/warm_launch: it replaces operator new, and so does TSan")
    list(FILTER sources EXCLUDE REGEX "/warm_launch[.]cpp$")
endif()
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    clsafe_add_suite(alone_${name} alone "${source}")
    set_tests_properties(${suite_tests} PROPERTIES RUN_SERIAL ON DEPENDS "${earlier_tests}")
    add_dependencies(device_programs alone_${name})
endforeach()
