// Compile this file once in a program that defines CLSAFE_SEPARATE_COMPILATION. Other programs do not need
// it.
#ifndef CLSAFE_SEPARATE_COMPILATION
#define CLSAFE_SEPARATE_COMPILATION
#endif

#include "detail/hide_macros.hpp"

#include "detail/core.hpp"
#include "detail/core.ipp"
#include "detail/foreign/entry_foreign.ipp"
#include "detail/inspect/inspector.hpp"
