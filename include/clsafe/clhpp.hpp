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
[[maybe_unused]] static cl::CommandQueue to_clhpp(const queue& q) {
    return cl::CommandQueue{q.native(), true};
}
[[maybe_unused]] static cl::Context to_clhpp_context(const queue& q) {
    return cl::Context{q.native_context(), true};
}
[[maybe_unused]] static cl::Device to_clhpp(const device& d) { return cl::Device{d.native(), true}; }
[[maybe_unused]] static cl::Program to_clhpp(const program& p) { return cl::Program{p.native(), true}; }
[[maybe_unused]] static cl::Kernel to_clhpp(const detail::kernel_handle& k) {
    return cl::Kernel{k.native(), true};
}
[[maybe_unused]] static cl::Event to_clhpp(const event& e) { return cl::Event{e.native(), true}; }

template <class T, std::size_t Length>
static cl::Buffer to_clhpp(const buffer<T, Length>& b) {
    return cl::Buffer{b.native(), true};
}
template <class Pixel>
static cl::Image1D to_clhpp(const image1d<Pixel>& picture) {
    return cl::Image1D{picture.native(), true};
}
template <class Pixel>
static cl::Image1DArray to_clhpp(const image1d_array<Pixel>& picture) {
    return cl::Image1DArray{picture.native(), true};
}
template <class Pixel>
static cl::Image2DArray to_clhpp(const image2d_array<Pixel>& picture) {
    return cl::Image2DArray{picture.native(), true};
}
template <class Pixel>
static cl::Image2D to_clhpp(const image2d<Pixel>& picture) {
    return cl::Image2D{picture.native(), true};
}
template <class Pixel>
static cl::Image3D to_clhpp(const image3d<Pixel>& picture) {
    return cl::Image3D{picture.native(), true};
}

}  // namespace clsafe

#include "detail/restore_macros.hpp"
