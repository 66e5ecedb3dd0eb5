// Writes what clsafe_embed stored back to files, each under its embedded name, to compare with the originals.
#include <filesystem>
#include <fstream>
#include <string_view>
#include <type_traits>

#include "3d-blur.cl.hpp"

namespace {

static_assert(std::is_same_v<decltype(app::kernels::_3d_blur_cl), const clsafe::source>);

void save(const std::filesystem::path& path, std::string_view text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream{path, std::ios::binary} << text;
}

}  // namespace

int main() {
    namespace stored = app::kernels::clsafe_embedded::_3d_blur_cl;
    const std::filesystem::path folder = "unpacked/main";
    save(folder / "3d-blur.cl", {stored::text_0, sizeof stored::text_0 - 1});
    for (const auto& [name, text] : stored::files) save(folder / name, text);
}
