// Where in the program a call came from.
#pragma once

#include "next.hpp"
// The order matters.
#include <clsafe/detail/foreign.hpp>

namespace clsafe::layer {

/// Made first thing in a function that the program calls, it holds that function's return address.
class caller {
public:
    explicit caller(void* return_address = __builtin_return_address(0)) : address_{return_address} {}

    /// Its `file` is the module and the address in it, as in "app+0x12f4". The call must still be under way.
    call_site site() const;

private:
    void* address_;
};

/// Adds the source line to each site in a message, as in "app+0x12f4, main.c:41", if its module has debug
/// information and `addr2line` is installed.
std::string with_source_lines(std::string message);

}  // namespace clsafe::layer
