// The libFuzzer entry for the function of properties.hpp that CLSAFE_FUZZ_TARGET names.
#include "properties.hpp"

#ifndef CLSAFE_FUZZ_TARGET
#define CLSAFE_FUZZ_TARGET rewriting
#endif

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    fuzz::CLSAFE_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
    return 0;
}
