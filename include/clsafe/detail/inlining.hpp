// Keeps rare or bulky code out of its callers, for the sake of a warm launch and of the user's compile time.
#pragma once

#ifdef _MSC_VER
#define CLSAFE_OUT_OF_LINE __declspec(noinline)
#else
#define CLSAFE_OUT_OF_LINE __attribute__((noinline))
#endif
