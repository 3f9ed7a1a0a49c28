// MPI_Dist_graph_create lets any rank name any edge; this takes each edge to its two ends.
#pragma once

#include "comm/comm.h"

namespace weft {

struct Edge {
  int source;
  int destination;
  int weight;
};

// Collective. A rank's neighbours stand in the order of the ranks that named the edges, and then in
// the order in which they did.
Topology distribute_edges(Comm &comm, std::span<const Edge> edges, bool weighted);

} // namespace weft
