// MPICH 5.0's MPI_Init flushes each reserved VCI's UCX worker but makes progress on the first VCI
// alone. Over TCP, where a flush needs progress, it never returns. So Weft stands between MPICH and
// UCX's flush, leaves it out during MPI_Init, and lets the connections settle afterwards.
#pragma once

namespace weft {

inline constinit bool skips_ucx_flush = false;

} // namespace weft
