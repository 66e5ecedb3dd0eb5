# Each .cpp here is one program and one test.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    set(program example_${name})
    set(library clsafe::compiled)
    set(launcher "")

    if(name STREQUAL "first")
        # Header-only, as the README builds it.
        set(library clsafe::clsafe)
    elseif(name STREQUAL "clhpp")
        find_path(CLHPP_INCLUDE_DIR CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS})
        if(NOT CLHPP_INCLUDE_DIR)
            message(STATUS "clsafe: skipped examples/clhpp.cpp: CLHPP was not found")
            continue()
        endif()
    elseif(name STREQUAL "mpi_halo")
        set(MPI_CXX_SKIP_MPICXX ON)
        find_package(MPI QUIET COMPONENTS CXX)
        if(NOT MPI_CXX_FOUND OR NOT MPIEXEC_EXECUTABLE)
            message(STATUS "clsafe: skipped examples/mpi_halo.cpp: MPI was not found")
            continue()
        endif()
        list(APPEND library MPI::MPI_CXX)
        set(launcher "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} 2)
    endif()

    add_executable(${program} "${source}")
    set_target_properties(${program} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(${program} PRIVATE ${library} clsafe_kernels)
    clsafe_add_test(example/${name} example ${launcher} $<TARGET_FILE:${program}>)

    if(launcher)
        # Open MPI: both ranks on this machine, over shared memory and loopback, also as root on one core.
        set_property(TEST example/${name} APPEND PROPERTY ENVIRONMENT
            OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
            OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
            OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
        # Open MPI leaks from plug-ins that it unloads, which no suppression can name.
        set_property(TEST example/${name} APPEND PROPERTY ENVIRONMENT_MODIFICATION
            ASAN_OPTIONS=string_append::detect_leaks=0)
    endif()
endforeach()

# tests/packaging builds the starter as a project of its own. This target gives clang-tidy its flags.
add_executable(example_starter EXCLUDE_FROM_ALL starter/main.cpp)
target_link_libraries(example_starter PRIVATE clsafe::compiled)
clsafe_embed(example_starter starter/scale.cl)
