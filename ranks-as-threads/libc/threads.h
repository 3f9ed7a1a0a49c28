// A rank's own threads. Each is attached to the host when it first calls MPI or OpenMP.

#pragma once

namespace weft::ranks {

void join_threads();
// In a forked child.
void leave_threads();

// The unwinder's description of a frame of this rank, or null.
const void *find_own_frame(void *address, void *bases);

} // namespace weft::ranks
