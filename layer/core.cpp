// The library's core, compiled so that its OpenCL calls go to what is below the layer.
#include "next.hpp"
// The order matters.
#include <clsafe/core.cpp>  // NOLINT(bugprone-suspicious-include)
