// Collectives on plain bytes, for Weft's own use. They take part in the communicator's order of
// collectives. On an intercommunicator they span its local group.
#pragma once

#include "comm/comm.h"
#include "p2p/operation.h"

namespace weft::coll {

void barrier(Comm &comm);

void broadcast_bytes(Comm &comm, void *data, std::size_t size, int root);

// `all` takes `size` bytes from each rank. `mine` may be the caller's own part of it.
void allgather_bytes(Comm &comm, const void *mine, std::size_t size, void *all);

// Takes its place in the order now. Call start() once, then advance() under the rank's lock.
std::unique_ptr<Operation> make_broadcast_bytes(Comm &comm, void *data, std::size_t size, int root);

} // namespace weft::coll
