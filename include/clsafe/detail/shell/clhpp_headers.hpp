// Includes CLHPP, with a target of OpenCL 1.2 unless the user has chosen one.
#pragma once

#include "../opencl.hpp"

#ifndef CL_HPP_TARGET_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION 120
#ifndef CL_HPP_MINIMUM_OPENCL_VERSION
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#endif
#endif
#include <CL/opencl.hpp>
