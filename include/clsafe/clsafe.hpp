// All of clsafe but the opt-in headers: clhpp.hpp, inspect.hpp, spirv.hpp and svm.hpp.
#pragma once
#include "detail/hide_macros.hpp"

#define CLSAFE_VERSION_MAJOR 0
#define CLSAFE_VERSION_MINOR 2
#define CLSAFE_VERSION_PATCH 0

#include "buffer.hpp"
#include "image.hpp"
#include "kernel.hpp"
#include "pinned_array.hpp"
#include "progress_bar.hpp"

#include "detail/restore_macros.hpp"
