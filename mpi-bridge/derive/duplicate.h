// Duplicates of communicators. All of this is collective over the original.
#pragma once

#include "derive/child.h"

namespace weft {

// For Weft's own use: the same ranks under a new context, with no handle, attributes or topology.
CommRef private_duplicate(Comm &comm);

// The same for an intercommunicator, as one intracommunicator of both its groups.
CommRef private_union(Comm &intercomm);

// The same with only the first `count` ranks of an intracommunicator.
CommRef first_ranks_of(Comm &comm, int count);

// MPI_Comm_dup, with the topology and the attributes' copies.
MPI_Comm duplicate(Comm &comm, Hints hints);

// MPI_Comm_idup. The handle is rejected until the request is complete.
MPI_Comm start_duplicate(Comm &comm, Hints hints, MPI_Request &request);

} // namespace weft
