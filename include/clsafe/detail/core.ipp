// The definitions of what core.hpp declares.
#pragma once

#include "driver/entry_memory.ipp"
#include "driver/entry_program.ipp"
#include "driver/entry_queue.ipp"
#include "launch/entry_kernel.ipp"
