// Hides the macros of windows.h that have ordinary names, until restore_macros.hpp brings them back.
// Each public header includes this first and that last. Pairs may nest, so neither has an include guard.
#pragma push_macro("min")
#pragma push_macro("max")
#pragma push_macro("near")
#pragma push_macro("far")
#pragma push_macro("small")
#pragma push_macro("interface")
#undef min
#undef max
#undef near
#undef far
#undef small
#undef interface
