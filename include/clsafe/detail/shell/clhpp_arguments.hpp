// Lets clsafe's kernels take the objects of CLHPP as arguments.
//
// A `cl::Buffer` has no element type, so it stands for a buffer of whatever the parameter points to. It is
// adopted for the one launch.
#pragma once

#include "../foreign.hpp"
#include "clhpp_headers.hpp"
#include "describe.hpp"

namespace clsafe::detail {

template <argument_kind Kind>
struct clhpp_form : argument_form<Kind, any_element> {
    static constexpr bool is_handle = true;
    static constexpr launcher launch = core::launch_with_handles;

    template <class Object>
    static void fill(argument& out, const Object& object) {
        if constexpr (Kind == argument_kind::local)
            out.number = object.size_;
        else
            out.data = &object();
    }
};

template <std::derived_from<cl::Buffer> T>
struct handle_form<T> : clhpp_form<argument_kind::buffer> {};
template <std::derived_from<cl::Image1D> T>
struct handle_form<T> : clhpp_form<argument_kind::image1d> {};
template <std::derived_from<cl::Image1DArray> T>
struct handle_form<T> : clhpp_form<argument_kind::image1d_array> {};
template <std::derived_from<cl::Image2DArray> T>
struct handle_form<T> : clhpp_form<argument_kind::image2d_array> {};
template <std::derived_from<cl::Image2D> T>
struct handle_form<T> : clhpp_form<argument_kind::image2d> {};
template <std::derived_from<cl::Image3D> T>
struct handle_form<T> : clhpp_form<argument_kind::image3d> {};
template <>
struct handle_form<cl::Sampler> : clhpp_form<argument_kind::sampler> {};
template <>
struct handle_form<cl::LocalSpaceArg> : clhpp_form<argument_kind::local> {};

}  // namespace clsafe::detail
