# Packages this checkout for Conan 2: conan create packaging/conan
#
# The package holds clsafe's own CMake files, so clsafe::compiled and clsafe_embed work as in any other install.
# OpenCL comes from the system, where the drivers are.
import os
import re

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy, load


class ClsafeConan(ConanFile):
    name = "clsafe"
    description = "Safe OpenCL launches for C++20"
    topics = ("opencl", "gpu", "header-only")
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"

    @property
    def _checkout(self):
        return os.path.join(self.recipe_folder, "..", "..")

    def set_version(self):
        project = load(self, os.path.join(self._checkout, "CMakeLists.txt"))
        self.version = re.search(r"project\(clsafe VERSION ([0-9.]+)", project).group(1)

    def export_sources(self):
        for pattern in ("CMakeLists.txt", "cmake/*", "include/*", "layer/*"):
            copy(self, pattern, self._checkout, self.export_sources_folder)

    def layout(self):
        cmake_layout(self)

    def validate(self):
        check_min_cppstd(self, 20)

    def package_id(self):
        # Nothing is compiled, but only a package for Linux has clsafe-run.
        del self.info.settings.arch
        del self.info.settings.compiler
        del self.info.settings.build_type

    def generate(self):
        toolchain = CMakeToolchain(self)
        toolchain.cache_variables["CLSAFE_BUILD_TESTS"] = False
        toolchain.cache_variables["CLSAFE_BUILD_EXAMPLES"] = False
        toolchain.generate()

    def build(self):
        CMake(self).configure()

    def package(self):
        CMake(self).install()

    def package_info(self):
        self.cpp_info.bindirs = ["bin"] if self.settings.os == "Linux" else []
        self.cpp_info.libdirs = []
        self.cpp_info.builddirs = ["share/cmake/clsafe"]
        self.cpp_info.set_property("cmake_find_mode", "none")
        # These are for build systems other than CMake.
        if self.settings.os == "Macos":
            self.cpp_info.frameworks = ["OpenCL"]
        elif self.settings.os == "Windows":
            self.cpp_info.system_libs = ["OpenCL"]
        else:
            self.cpp_info.system_libs = ["OpenCL", "pthread"]
