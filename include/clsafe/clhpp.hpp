// clsafe together with OpenCL-CLHPP:
//   - `clsafe::KernelFunctor` protects the launches of a CLHPP program that is otherwise unchanged;
//   - clsafe's kernels take CLHPP's buffers, images, samplers, `cl::Local` and `cl::NDRange`;
//   - `to_clhpp` gives clsafe's objects as CLHPP's, which retain them. The other way is each class's `adopt`.
// CLHPP's settings are the user's: define them before including this.
#pragma once
#include "detail/hide_macros.hpp"

#include "clsafe.hpp"
#include "detail/shell/clhpp_arguments.hpp"
#include "detail/shell/clhpp_functor.hpp"

namespace clsafe {

// These are static because CLHPP's inline code differs with its settings, which may differ between files.
[[maybe_unused]] static cl::CommandQueue to_clhpp(const queue& queue) {
    return cl::CommandQueue{queue.native(), true};
}
[[maybe_unused]] static cl::Context to_clhpp_context(const queue& queue) {
    return cl::Context{queue.native_context(), true};
}
[[maybe_unused]] static cl::Device to_clhpp(const device& device) {
    return cl::Device{device.native(), true};
}
[[maybe_unused]] static cl::Program to_clhpp(const program& program) {
    return cl::Program{program.native(), true};
}
[[maybe_unused]] static cl::Kernel to_clhpp(const detail::kernel_handle& kernel) {
    return cl::Kernel{kernel.native(), true};
}
[[maybe_unused]] static cl::Event to_clhpp(const event& event) { return cl::Event{event.native(), true}; }

template <class T, std::size_t Length>
static cl::Buffer to_clhpp(const buffer<T, Length>& buffer, call_site where = call_site::here()) {
    return cl::Buffer{buffer.native(where), true};
}
template <class Pixel>
static cl::Image1D to_clhpp(const image1d<Pixel>& picture, call_site where = call_site::here()) {
    return cl::Image1D{picture.native(where), true};
}
template <class Pixel>
static cl::Image1DArray to_clhpp(const image1d_array<Pixel>& picture, call_site where = call_site::here()) {
    return cl::Image1DArray{picture.native(where), true};
}
template <class Pixel>
static cl::Image2DArray to_clhpp(const image2d_array<Pixel>& picture, call_site where = call_site::here()) {
    return cl::Image2DArray{picture.native(where), true};
}
template <class Pixel>
static cl::Image2D to_clhpp(const image2d<Pixel>& picture, call_site where = call_site::here()) {
    return cl::Image2D{picture.native(where), true};
}
template <class Pixel>
static cl::Image3D to_clhpp(const image3d<Pixel>& picture, call_site where = call_site::here()) {
    return cl::Image3D{picture.native(where), true};
}

}  // namespace clsafe

#include "detail/restore_macros.hpp"
