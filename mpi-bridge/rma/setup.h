// How the ranks of a new window get their memory and learn of each other.
#pragma once

#include "comm/comm.h"
#include "rma/exposure.h"
#include "rma/memory.h"

namespace weft::rma {

// Collective; fills in the exposure. `base` is for MPI_WIN_FLAVOR_CREATE. Throws on all ranks or on
// none.
void set_up_window(Comm &comm, Exposure &exposure, int flavor, void *base,
                   const MemoryRequest &request, MPI_Aint displacement_unit);

} // namespace weft::rma
