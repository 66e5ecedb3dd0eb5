# Nothing installed is compiled, so installing needs no build step and one package fits every architecture.
include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/clsafe")

install(DIRECTORY include/clsafe DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS clsafe EXPORT clsafe-targets)
install(EXPORT clsafe-targets NAMESPACE clsafe:: DESTINATION "${package_dir}")

configure_package_config_file(cmake/clsafe-config.cmake.in package/clsafe-config.cmake
    INSTALL_DESTINATION "${package_dir}" NO_SET_AND_CHECK_MACRO)
# Programs written for 0.1 keep working, so a request for it finds this version too.
write_basic_package_version_file(package/clsafe-config-version.cmake
    COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES
    "${PROJECT_BINARY_DIR}/package/clsafe-config.cmake"
    "${PROJECT_BINARY_DIR}/package/clsafe-config-version.cmake"
    cmake/clsafe-compiled.cmake cmake/clsafe-embed.cmake cmake/clsafe-embed-generate.cmake
    DESTINATION "${package_dir}")

file(RELATIVE_PATH pkgconfig_to_include
    "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
if(APPLE)
    set(pkgconfig_opencl "-framework OpenCL")
else()
    set(pkgconfig_opencl "-lOpenCL")
endif()
configure_file(cmake/clsafe.pc.in package/clsafe.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/package/clsafe.pc" DESTINATION "${CMAKE_INSTALL_DATADIR}/pkgconfig")

# clsafe-run compiles the layer when it is first used. It finds the sources from its own place.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    install(DIRECTORY layer DESTINATION "${CMAKE_INSTALL_DATADIR}/clsafe"
        FILES_MATCHING PATTERN *.cpp PATTERN *.hpp PATTERN *.map)
    file(RELATIVE_PATH bin_to_data "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}")
    file(RELATIVE_PATH bin_to_include "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
    file(READ layer/clsafe-run runner)
    string(REPLACE "sources=$here\nheaders=$here/../include"
        "sources=$here/'${bin_to_data}/clsafe/layer'\nheaders=$here/'${bin_to_include}'" runner "${runner}")
    file(WRITE "${PROJECT_BINARY_DIR}/package/clsafe-run" "${runner}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS layer/clsafe-run)
    install(PROGRAMS "${PROJECT_BINARY_DIR}/package/clsafe-run" TYPE BIN)
endif()

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
        list(APPEND CPACK_GENERATOR DEB)
    endif()
    set(CPACK_PACKAGE_FILE_NAME "clsafe-${PROJECT_VERSION}")
    set(CPACK_PACKAGE_VENDOR "The clsafe authors")
    set(CPACK_PACKAGE_CONTACT "${CPACK_PACKAGE_VENDOR}")
    set(CPACK_PACKAGE_DESCRIPTION
        "A header-only library that checks, adapts and slices launches of unchanged OpenCL C kernels.")
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_NAME libclsafe-dev)
    set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE all)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "ocl-icd-opencl-dev | opencl-dev")
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS opencl-clhpp-headers)
    # Otherwise CPack builds the tests and examples first, which the package does not hold.
    set(CMAKE_SKIP_INSTALL_ALL_DEPENDENCY ON)
    include(CPack)
endif()
