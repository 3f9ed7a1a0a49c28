// Which processes can share memory, as MPICH sees it.
#pragma once

#include "host/node_collectives.h"

namespace weft {

// Collective over MPICH's MPI_COMM_WORLD; for MPI_Init.
void discover_node(const NodeCollectives &collectives);

// The same for all processes of one node: the lowest rank among them.
int node_identity();

namespace host {

// Collective. `all` takes `size` bytes from each process.
void allgather_world(const void *mine, std::size_t size, void *all);

// False if the user has told the library not to copy straight between processes.
bool allows_cross_memory();

} // namespace host
} // namespace weft
