// MPI_Comm_split_type.
#pragma once

#include "derive/child.h"

namespace weft {

// An unguided split writes the level that it chose into `info`.
CommRef split_by_type(Comm &comm, int split_type, int key, MPI_Info info);

} // namespace weft
