// The blocks that a collective which only moves data takes from rank to rank.
#pragma once

#include "coll/call.h"
#include "coll/schedule.h"
#include "comm/topology.h"

namespace weft::coll {

inline bool spans_two_groups(const Comm &comm, const Call &call) {
  return comm.is_inter() && !call.local_group_only;
}

// Calls `receive(peer, block)` for each block that the rank gets, then `send(peer, block)` for each
// that it gives. Blocks between two ranks come in the same order on both.
template <class Receive, class Send>
void for_each_block(const Comm &comm, const Call &call, Receive receive, Send send) {
  if (is_neighbourhood(call.kind)) {
    const Topology &topology = topology_of(comm);
    // A grid's lower and upper neighbour may be one rank, which sends downward first.
    const int flip = topology.kind == MPI_CART ? 1 : 0;
    for (int index = 0; index < std::ssize(topology.sources); ++index)
      if (const int source = topology.sources[index ^ flip]; source != MPI_PROC_NULL)
        receive(Peer{source}, call.receive[index ^ flip]);
    for (int index = 0; index < std::ssize(topology.destinations); ++index)
      if (const int destination = topology.destinations[index]; destination != MPI_PROC_NULL)
        send(Peer{destination}, call.send[index]);
    return;
  }

  const bool remote = spans_two_groups(comm, call);
  const int peers = remote ? static_cast<int>(comm.peers.size()) : comm.size;
  const bool gathers = call.kind == Kind::Gather || call.kind == Kind::Gatherv;
  const auto visit_side = [&](const Blocks &blocks, bool root_has_all, auto visit) {
    if (has_root(call.kind) && !root_has_all) {
      if (call.root >= 0)
        visit(Peer{call.root, remote}, blocks.base);
    } else if (!has_root(call.kind) || call.root == (remote ? MPI_ROOT : comm.rank)) {
      // Each rank starts with another peer, so that none is flooded.
      for (int step = 1; step <= peers; ++step)
        visit(Peer{(comm.rank + step) % peers, remote}, blocks[(comm.rank + step) % peers]);
    }
  };
  visit_side(call.receive, gathers, receive);
  visit_side(call.send, !gathers, send);
}

} // namespace weft::coll
