// Calls from a rank's program to the host, and back.

#pragma once

#include "loader/linkage.h"

// Returns what the stub of that number leads to, and prepares the thread to call it.
WEFT_EXPORT void *weft_find_function(int number);

namespace weft::ranks {

// Whether this is the build that weftrun preloads, which leaves OpenMP to the program.
extern const bool is_preloaded;

// The host may call back on any of its threads. This returns a function that makes the thread work
// for the rank, and then calls `function`.
void *as_rank(void *function);

// MPI_UNWEIGHTED and its like are addresses, which differ between the rank and the host.
void *host_address(void *address);

} // namespace weft::ranks
