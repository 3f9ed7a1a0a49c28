// The virtual topology of a communicator, as one rank sees it. Immutable once it is attached.
#pragma once

#include <mpi.h>
#include <span>
#include <vector>

namespace weft {

// A Cartesian grid, numbered in row-major order.
struct Grid {
  std::vector<int> extents;
  std::vector<int> periodic; // as the user gave them

  int dimensions() const { return static_cast<int>(extents.size()); }
  std::vector<int> coordinates_of(int rank) const;
  // The rank `steps` away along a dimension, or MPI_PROC_NULL beyond an edge.
  int shifted(int rank, int dimension, long long steps) const;
};

// A whole graph, in the form that MPI_Graph_create takes.
struct Graph {
  std::vector<int> ends; // of each vertex's edges
  std::vector<int> edges;

  std::span<const int> neighbours_of(int vertex) const;
};

struct Topology {
  static Topology of_grid(Grid grid, int rank);
  static Topology of_graph(Graph graph, int rank);

  int kind = MPI_DIST_GRAPH; // or MPI_CART or MPI_GRAPH

  // The rank's neighbours in the order of the neighbourhood collectives' blocks. A rank may stand
  // several times. On a grid both lists hold the lower and then the upper neighbour of each
  // dimension, or MPI_PROC_NULL, and what is sent as block i arrives as block i ^ 1.
  std::vector<int> sources{};
  std::vector<int> destinations{};

  Grid grid{};   // MPI_CART
  Graph graph{}; // MPI_GRAPH

  // MPI_DIST_GRAPH. The weights are empty unless it is weighted.
  bool weighted = false;
  std::vector<int> source_weights{};
  std::vector<int> destination_weights{};
};

class Comm;

// Throws MPI_ERR_TOPOLOGY if the communicator has none, or one of another kind.
const Topology &topology_of(const Comm &comm);
const Topology &topology_of(const Comm &comm, int kind);

} // namespace weft
