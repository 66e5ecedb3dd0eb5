// Makes inspection available: the search for races, divergent barriers and uninitialised values in real
// launches.
//
// Include it in any one file of a program, and turn it on with CLSAFE_INSPECT=1 or for one queue:
//
//     clsafe::queue q{clsafe::settings{.inspect = clsafe::inspect::on}};
//
// A launch that has such a fault then throws a `kernel_error`. The compiled core always has inspection.
#pragma once
#include "detail/hide_macros.hpp"

#include "clsafe.hpp"

#ifndef CLSAFE_SEPARATE_COMPILATION
#include "detail/inspect/inspector.hpp"
#endif

#include "detail/restore_macros.hpp"
