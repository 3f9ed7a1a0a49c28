// MPICH's shared memory keeps one half-received message per source process and receiving VCI. If
// two VCIs of a process split messages for the same VCI over several cells, it mixes them up.
#pragma once

namespace weft {

// Before MPI_Init: cells that hold any frame.
void ask_for_large_cells();

// After MPI_Init: whether messages of Weft's could still be split, so that only one VCI is safe.
bool may_split_messages();

} // namespace weft
