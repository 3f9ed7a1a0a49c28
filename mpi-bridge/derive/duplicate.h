// Duplicates of communicators. All of this but caller_alone() is collective over the original,
// and no rank gets its duplicate before all have asked for theirs.
#pragma once

#include "derive/child.h"

#include <functional>

namespace weft {

// For Weft's own use: the same ranks under a new context, with no handle, attributes or topology.
CommRef private_duplicate(Comm &comm);

// The same for an intercommunicator, as one intracommunicator of both its groups.
CommRef private_union(Comm &intercomm);

// The same with only the first `count` ranks of an intracommunicator, which get a topology.
CommRef first_ranks_of(Comm &comm, int count, const std::function<Topology()> &make_topology);

// MPIX_Stream_comm_create and its multiplex form, with the caller's streams.
CommRef stream_duplicate(Comm &comm, std::vector<host::Stream> own);

// A communicator of the caller alone.
CommRef caller_alone(const Comm &comm);

// MPI_Comm_dup, with the topology and the attributes' copies.
MPI_Comm duplicate(Comm &comm, Hints hints);

// MPI_Comm_idup. The handle is rejected until the request is complete.
MPI_Comm start_duplicate(Comm &comm, Hints hints, MPI_Request &request);

} // namespace weft
