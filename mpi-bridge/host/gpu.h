// Weft's ranks copy with the processor, so they cannot take memory that only a GPU can reach.
#pragma once

#include <cstddef>

namespace weft::host {

// Set by MPI_Init. Without a GPU in sight, no buffer is looked at.
inline constinit bool gpu_may_be_present = false;
void look_for_gpu();

// Throws MPI_ERR_BUFFER if the byte at `address` lies in a GPU's memory. Managed and pinned memory
// pass, since the processor reaches them.
void require_host_memory(const void *address);

} // namespace weft::host
