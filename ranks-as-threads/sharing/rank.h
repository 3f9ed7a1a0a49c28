// The part of libweft-ranks that serves a shared address space.

#pragma once

#include "origin.h"

namespace weft::ranks {

// In the process that the launcher has started. Falls back on ordinary processes.
[[noreturn]] void start_hub(const Origin &origin);

// In each rank, before any other code. Does nothing in an ordinary process.
void link_to_hub();

// Makes the calling thread one of its rank's, and returns the hub's functions. Null in an ordinary
// process.
void *const *join_shared_rank();

} // namespace weft::ranks
