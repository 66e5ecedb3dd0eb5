# An overlay port that installs this checkout: vcpkg install clsafe --overlay-ports=packaging/vcpkg
get_filename_component(checkout "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

# Nothing is compiled, so one configuration is enough.
set(VCPKG_BUILD_TYPE release)
vcpkg_cmake_configure(SOURCE_PATH "${checkout}" OPTIONS -DCLSAFE_BUILD_TESTS=OFF -DCLSAFE_BUILD_EXAMPLES=OFF)
vcpkg_cmake_install()

# vcpkg wants a pkg-config file that names a library, here OpenCL, under lib.
file(MAKE_DIRECTORY "${CURRENT_PACKAGES_DIR}/lib")
file(RENAME "${CURRENT_PACKAGES_DIR}/share/pkgconfig" "${CURRENT_PACKAGES_DIR}/lib/pkgconfig")

# A program belongs under tools. This one finds the library from its own place, which is then one level deeper.
if(EXISTS "${CURRENT_PACKAGES_DIR}/bin/clsafe-run")
    set(tools "${CURRENT_PACKAGES_DIR}/tools/${PORT}")
    file(COPY "${CURRENT_PACKAGES_DIR}/bin/clsafe-run" DESTINATION "${tools}")
    file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/bin")
    vcpkg_replace_string("${tools}/clsafe-run" "$here/'../" "$here/'../../")
endif()

file(WRITE "${CURRENT_PACKAGES_DIR}/share/${PORT}/copyright" "Copyright the clsafe authors.\n")
file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/usage" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
